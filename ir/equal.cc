#include "ir/equal.h"

#include <algorithm>
#include <bit>

#include "ir/scope.h"
#include "ir/threads.h"

namespace tircheck::ir {
namespace {

bool Defines(const Stmt& stmt) { return stmt->As<Bind>() || stmt->As<AllocBuffer>() || stmt->As<DeclBuffer>(); }

/// The body of a wrapper that only holds hints, or null.
Stmt Unwrapped(const Stmt& stmt) {
  if (const auto* attr = stmt->As<Attr>()) return attr->role == AttrRole::kHint ? attr->body : nullptr;
  const auto* block = stmt->As<Block>();
  const bool plain = block && block->iters.empty() && !block->predicate && !block->init && block->allocations.empty() &&
                     block->matches.empty();
  return plain ? block->body : nullptr;
}

/// Numbers definitions in the order in which both sides make them. Two uses agree if their numbers do.
class Comparison {
 public:
  /// With `by_name` unset, anything defined outside must be the same node on both sides.
  explicit Comparison(bool by_name) : by_name_(by_name) {}

  bool Same(const Expr& a, const Expr& b) {
    if (!a || !b) return a == b;
    if (!SameHead(*a, *b)) return false;
    if (const auto* var = a->As<VarNode>()) return SameVar(var, b->As<VarNode>());
    if (const auto* node = a->As<AccessNode>()) return Same(node->access, b->As<AccessNode>()->access);
    if (const auto* node = a->As<BufferRefNode>()) return SameUse(node->buffer, b->As<BufferRefNode>()->buffer);
    if (a->kind != ExprKind::kLet) return Same(a->operands, b->operands);
    const Scopes scopes(*this);
    return Same(a->operands[1], b->operands[1]) && Define(AsVar(a->operands[0]), AsVar(b->operands[0])) &&
           Same(a->operands[2], b->operands[2]);
  }

  bool Same(const Function& a, const Function& b) {
    if (a.params.size() != b.params.size() || a.return_type != b.return_type) return false;
    if (a.IntAttr("calling_conv") != b.IntAttr("calling_conv") || (b.is_noalias() && !a.is_noalias())) return false;
    if (LaunchParams(a) != LaunchParams(b)) return false;
    const auto each_param = [&](auto same) { return std::ranges::equal(a.params, b.params, same); };
    return each_param([&](const Param& x, const Param& y) {
             if (!x.var != !y.var) return false;
             return !x.var || (x.var->pointee.type == y.var->pointee.type && Define(x.var, y.var));
           }) &&
           each_param([&](const Param& x, const Param& y) { return x.var || DefineLayout(x.buffer, y.buffer); }) &&
           each_param([&](const Param& x, const Param& y) { return x.var || Define(x.buffer, y.buffer); }) &&
           Same(a.body, b.body);
  }

 private:
  using Numbers = ScopedMap<const void*, int>;

  struct Scopes {
    explicit Scopes(Comparison& comparison) : a(comparison.in_a_), b(comparison.in_b_) {}
    Numbers::Scope a;
    Numbers::Scope b;
  };

  template <typename Item>
  bool Same(const std::vector<Item>& a, const std::vector<Item>& b) {
    return std::ranges::equal(a, b, [&](const Item& x, const Item& y) { return Same(x, y); });
  }

  bool SameVar(const VarNode* a, const VarNode* b) {
    const int* x = in_a_.Find(a);
    const int* y = in_b_.Find(b);
    if (x || y) return x && y && *x == *y;
    if (!by_name_) return a == b;
    // Two free variables may share a name, so the pairing must also be one to one.
    return a->name == b->name && free_in_a_.try_emplace(a, b).first->second == b &&
           free_in_b_.try_emplace(b, a).first->second == a;
  }

  bool SameUse(const Buffer& a, const Buffer& b) {
    const int* x = in_a_.Find(a.get());
    const int* y = in_b_.Find(b.get());
    return x || y ? x && y && *x == *y : a == b;
  }

  bool Number(const void* a, const void* b) {
    in_a_.Define(a, next_);
    in_b_.Define(b, next_++);
    return true;
  }

  bool Define(const Var& a, const Var& b) { return a->type == b->type && Number(a.get(), b.get()); }

  bool Define(const Buffer& a, const Buffer& b) {
    return a->dtype == b->dtype && a->scope == b->scope && a->data_alignment == b->data_alignment &&
           a->offset_factor == b->offset_factor && Same(a->shape, b->shape) && Same(a->strides, b->strides) &&
           Same(a->elem_offset, b->elem_offset) && Number(a.get(), b.get());
  }

  /// Pairs the bare variables that a parameter or a match defines.
  bool DefineLayout(const Buffer& a, const Buffer& b) {
    return std::ranges::equal(LayoutOf(*a), LayoutOf(*b), [&](const Expr& x, const Expr& y) {
      const bool both_new = AsVar(x) && AsVar(y) && !in_a_.Find(x.get()) && !in_b_.Find(y.get());
      return !both_new || Define(AsVar(x), AsVar(y));
    });
  }

  bool Same(const Access& a, const Access& b) {
    return SameUse(a.buffer, b.buffer) && Same(a.indices, b.indices) && Same(a.mask, b.mask);
  }

  bool Same(const Range& a, const Range& b) {
    // TVMScript loses the type of the 0 that a range starts at.
    return ((AsInt(a.min) == 0 && AsInt(b.min) == 0) || Same(a.min, b.min)) && Same(a.extent, b.extent);
  }

  bool Same(const MatchBuffer& a, const MatchBuffer& b) {
    return SameUse(a.source.buffer, b.source.buffer) && Same(a.source.ranges, b.source.ranges) &&
           DefineLayout(a.buffer, b.buffer) && Define(a.buffer, b.buffer);
  }

  bool Same(const Stmt& a, const Stmt& b) {
    const Scopes scopes(*this);
    return std::ranges::equal(EssentialStatements(a), EssentialStatements(b), [&](const Stmt& x, const Stmt& y) {
      return x->node.index() == y->node.index() &&
             std::visit([&]<typename Node>(const Node& node) { return Same(node, *y->As<Node>()); }, x->node);
    });
  }

  bool Same(const Bind& a, const Bind& b) { return Same(a.value, b.value) && Define(a.var, b.var); }
  bool Same(const AllocBuffer& a, const AllocBuffer& b) {
    return FragmentLayout(a) == FragmentLayout(b) && Define(a.buffer, b.buffer);
  }
  bool Same(const DeclBuffer& a, const DeclBuffer& b) { return Same(a.data, b.data) && Define(a.buffer, b.buffer); }
  bool Same(const Store& a, const Store& b) { return Same(a.value, b.value) && Same(a.access, b.access); }
  bool Same(const Seq& a, const Seq& b) { return Same(a.stmts, b.stmts); }
  bool Same(const Evaluate& a, const Evaluate& b) { return Same(a.value, b.value); }
  bool Same(const While& a, const While& b) { return Same(a.condition, b.condition) && Same(a.body, b.body); }
  bool Same(const Assert& a, const Assert& b) { return Same(a.condition, b.condition); }
  bool Same(const Return& a, const Return& b) { return Same(a.value, b.value); }
  static bool Same(const Break& /*a*/, const Break& /*b*/) { return true; }
  static bool Same(const Continue& /*a*/, const Continue& /*b*/) { return true; }

  bool Same(const Reducer& a, const Reducer& b) {
    const Scopes scopes(*this);
    const auto define = [&](const Var& x, const Var& y) { return Define(x, y); };
    return Same(a.identity, b.identity) && std::ranges::equal(a.lhs, b.lhs, define) &&
           std::ranges::equal(a.rhs, b.rhs, define) && Same(a.result, b.result);
  }

  bool Same(const Attr& a, const Attr& b) {
    return a.role == b.role && (a.role == AttrRole::kHint || Same(a.value, b.value)) &&
           (a.role != AttrRole::kReduceScope || Same(*a.reducer, *b.reducer)) && Same(a.body, b.body);
  }

  bool Same(const IfThenElse& a, const IfThenElse& b) {
    return Same(a.condition, b.condition) && Same(a.then_case, b.then_case) && Same(a.else_case, b.else_case);
  }

  bool Same(const For& a, const For& b) {
    const auto meaning = [](ForKind kind) { return kind == ForKind::kUnrolled ? ForKind::kSerial : kind; };
    const Scopes scopes(*this);
    return meaning(a.kind) == meaning(b.kind) && a.thread_tag == b.thread_tag && a.is_launch == b.is_launch &&
           Same(a.min, b.min) && Same(a.extent, b.extent) && Same(a.step, b.step) && Define(a.var, b.var) &&
           Same(a.body, b.body);
  }

  bool Same(const Block& a, const Block& b) {
    const Scopes scopes(*this);
    const auto each_iter = [&](auto same) { return std::ranges::equal(a.iters, b.iters, same); };
    return Same(a.predicate, b.predicate) && each_iter([&](const BlockIter& x, const BlockIter& y) {
             return x.kind == y.kind && Same(x.value, y.value);
           }) &&
           each_iter([&](const BlockIter& x, const BlockIter& y) { return Define(x.var, y.var); }) &&
           each_iter([&](const BlockIter& x, const BlockIter& y) { return Same(x.domain, y.domain); }) &&
           std::ranges::equal(a.allocations, b.allocations,
                              [&](const Buffer& x, const Buffer& y) { return Define(x, y); }) &&
           Same(a.matches, b.matches) && Same(a.init, b.init) && Same(a.body, b.body);
  }

  bool by_name_;
  int next_ = 0;
  Numbers in_a_;
  Numbers in_b_;
  std::unordered_map<const VarNode*, const VarNode*> free_in_a_;
  std::unordered_map<const VarNode*, const VarNode*> free_in_b_;
};

void AppendEssential(const Stmt& stmt, bool is_last, std::vector<Stmt>& result) {
  if (const auto* seq = stmt->As<Seq>()) {
    for (const Stmt& part : seq->stmts) AppendEssential(part, is_last && &part == &seq->stmts.back(), result);
  } else if (const Stmt body = Unwrapped(stmt)) {
    const auto start = static_cast<ptrdiff_t>(result.size());
    AppendEssential(body, true, result);
    if (!is_last && std::any_of(result.begin() + start, result.end(), Defines)) {
      result.resize(start);
      result.push_back(stmt);
    }
  } else if (const auto* evaluate = stmt->As<Evaluate>(); !evaluate || !AsInt(evaluate->value)) {
    result.push_back(stmt);
  }
}

}  // namespace

bool SameHead(const ExprNode& a, const ExprNode& b) {
  if (a.kind != b.kind || a.type != b.type || a.operands.size() != b.operands.size()) return false;
  if (const auto* call = a.As<CallNode>()) {
    const auto* other = b.As<CallNode>();
    const auto same_pointee = [](const Expr& x, const Expr& y) {
      return !x->type.is_handle() || PointeeOf(x) == PointeeOf(y);
    };
    return call->builtin == other->builtin && call->callee == other->callee &&
           (InfoOf(call->builtin).result != ResultRule::kStatement ||
            std::ranges::equal(a.operands, b.operands, same_pointee));
  }
  if (const auto* node = a.As<IntImmNode>()) return node->value == b.As<IntImmNode>()->value;
  if (const auto* node = a.As<FloatImmNode>()) {
    return std::bit_cast<uint64_t>(node->value) == std::bit_cast<uint64_t>(b.As<FloatImmNode>()->value);
  }
  if (const auto* node = a.As<StringImmNode>()) return node->value == b.As<StringImmNode>()->value;
  if (const auto* node = a.As<ShuffleNode>()) return node->picks == b.As<ShuffleNode>()->picks;
  return true;
}

bool Equal(const Expr& a, const Expr& b) { return a == b || Comparison(false).Same(a, b); }

bool Identical(const Function& a, const Function& b) { return a.body && b.body && Comparison(true).Same(a, b); }

std::vector<Stmt> EssentialStatements(const Stmt& body) {
  std::vector<Stmt> result;
  if (body) AppendEssential(body, true, result);
  return result;
}

}  // namespace tircheck::ir
