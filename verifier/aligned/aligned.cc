// Both sides make the same accesses in the same order, so bounds, initialisation and races need no proof of their own.
// Only index arithmetic may differ. Data must be computed by the very same operations, since even `x + u - u` differs
// from `x` when `u` is poison.
#include "verifier/aligned/aligned.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ir/equal.h"
#include "ir/threads.h"
#include "ir/visitor.h"
#include "smt/solver.h"
#include "verifier/aligned/symbolic_side.h"
#include "verifier/concrete/input_space.h"

namespace tircheck::verifier {
namespace {

using enum ir::ExprKind;
using ir::Binary;
using ir::Expr;
using ir::Stmt;

constexpr int kMostLanes = 256;

void Require(bool condition) {
  if (!condition) throw NoProof{};
}

bool HasMatches(const ir::Function& function) {
  bool found = false;
  ir::ForEachStmt(function.body, [&](const Stmt& stmt) {
    found = found || (stmt->As<ir::Block>() && !stmt->As<ir::Block>()->matches.empty());
  });
  return found;
}

/// The parameter buffers that a function neither stores to nor lets a pointer to escape.
std::unordered_set<const ir::BufferNode*> FrozenBuffers(const ir::Function& function) {
  std::unordered_set<const ir::BufferNode*> frozen;
  std::unordered_map<const ir::BufferNode*, const ir::BufferNode*> sources;
  for (const ir::Param& param : function.params) frozen.insert(param.buffer.get());
  const auto thaw = [&](const ir::BufferNode* buffer) {
    for (size_t hops = 0; hops <= sources.size() && buffer; ++hops) {
      frozen.erase(buffer);
      buffer = sources.contains(buffer) ? sources[buffer] : nullptr;
    }
  };
  bool is_redefined = false;
  ir::ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt->As<ir::Store>()) thaw(store->access.buffer.get());
    const auto* block = stmt->As<ir::Block>();
    for (size_t i = 0; block && i < block->matches.size(); ++i) {
      const ir::BufferNode* source = block->matches[i].source.buffer.get();
      is_redefined |= sources.try_emplace(block->matches[i].buffer.get(), source).first->second != source;
    }
  });
  ir::ForEachExpr(function.body, [&](const Expr& expr) {
    if (const auto* ref = expr->As<ir::BufferRefNode>()) thaw(ref->buffer.get());
    if (expr->kind == kAddressOf) thaw(expr->As<ir::AccessNode>()->access.buffer.get());
  });
  if (is_redefined) frozen.clear();
  return frozen;
}

std::vector<Stmt> StatementsOf(const Stmt& body) {
  std::vector<Stmt> stmts = !body                 ? std::vector<Stmt>{}
                            : body->As<ir::Seq>() ? body->As<ir::Seq>()->stmts
                                                  : std::vector{body};
  std::erase_if(
      stmts, [](const Stmt& stmt) { return stmt->As<ir::Evaluate>() && ir::AsInt(stmt->As<ir::Evaluate>()->value); });
  return stmts;
}

class Prover {
 public:
  explicit Prover(bool has_free_sizes) : has_free_sizes_(has_free_sizes) {}

  void Functions(const ir::Function& a, const ir::Function& b, bool may_alias) {
    Require(a.params.size() == b.params.size() && a.return_type == b.return_type && a.is_packed() == b.is_packed() &&
            (a.is_noalias() || !b.is_noalias()));
    for (size_t i = 0; i < a.params.size(); ++i) {
      Require(!a.params[i].var == !b.params[i].var);
      if (a.params[i].var) DefineSymbol(a.params[i].var, b.params[i].var);
    }
    for (size_t i = 0; i < a.params.size(); ++i) {
      if (a.params[i].buffer) DefineLayoutSymbols(*a.params[i].buffer, *b.params[i].buffer);
    }
    const auto frozen = FrozenBuffers(a);
    for (size_t i = 0; i < a.params.size(); ++i) {
      const ir::Buffer& buffer = a.params[i].buffer;
      if (buffer) Allocate(buffer, b.params[i].buffer, true, frozen.contains(buffer.get()) && !may_alias);
    }
    Bodies(a.body, b.body);
  }

 private:
  /// Opens a scope of definitions on both sides, and of facts.
  struct Scope {
    explicit Scope(Prover& prover) : a(prover.a_.definitions), b(prover.b_.definitions), facts(prover.solver_) {}
    decltype(SymbolicSide::definitions)::Scope a;
    decltype(SymbolicSide::definitions)::Scope b;
    smt::Solver::Scope facts;
  };

  Expr FreeSymbol(const ir::VarNode& var) {
    Expr& symbol = free_[var.name];
    if (!symbol) symbol = ir::NewVar(var.name, var.type);
    Require(symbol->type == var.type);
    return symbol;
  }

  static Expr NewSymbol(const ir::Var& var) {
    return ir::NewVar(var->name, var->type.is_handle() ? smt::kUnbounded : var->type);
  }

  Expr DefineSymbol(const ir::Var& a, const ir::Var& b) {
    Require(a->type == b->type);
    Expr symbol = NewSymbol(a);
    a_.definitions.Define(a.get(), {symbol});
    b_.definitions.Define(b.get(), {symbol});
    return symbol;
  }

  /// For variables whose values have been shown equal.
  void DefineValue(const ir::Var& a, const ir::Var& b, const Expr& value) {
    Require(a->type == b->type);
    if (a->type.is_scalar() && a_.IsIndex(value)) {
      const Expr lowered = a_.Lower(value);
      return solver_.Assume(Binary(kEQ, Unbounded(DefineSymbol(a, b)), Unbounded(lowered)));
    }
    DefineData(a, b);
  }

  void DefineData(const ir::Var& a, const ir::Var& b) {
    const SymbolicSide::Definition data{.data = fmt::format("{} {}", a->name, ++epoch_)};
    a_.definitions.Define(a.get(), data);
    b_.definitions.Define(b.get(), data);
  }

  void DefineLayoutSymbols(const ir::BufferNode& a, const ir::BufferNode& b) {
    const std::vector<Expr> x = ir::LayoutOf(a);
    const std::vector<Expr> y = ir::LayoutOf(b);
    Require(x.size() == y.size());
    for (size_t i = 0; i < x.size(); ++i) {
      const bool is_new = ir::AsVar(x[i]) && !a_.definitions.Find(x[i].get());
      Require(is_new == (ir::AsVar(y[i]) && !b_.definitions.Find(y[i].get())));
      if (is_new) DefineSymbol(ir::AsVar(x[i]), ir::AsVar(y[i]));
    }
  }

  /// Lets Z3 assume something about `before`, if it can be expressed.
  void Learn(const std::function<Expr()>& fact) {
    try {
      solver_.Assume(fact());
    } catch (const NoProof&) {
      return;
    }
  }

  void Prove(const Expr& a, const Expr& b) {
    const smt::Solver::Scope scope(solver_);
    solver_.AssumeDefined(a);
    Require(ir::Equal(a, b) || solver_.Proves({Binary(kEQ, a, b)}));
  }

  void Accesses(const ir::Access& a, const ir::Access& b, bool touches_memory) {
    Require(a.buffer->dtype == b.buffer->dtype && (a.type() == b.type() || !touches_memory) && !a.mask == !b.mask);
    if (a.mask) Exprs(a.mask, b.mask);
    // On a GPU, such an access must also be aligned.
    const auto is_ramp = [](const ir::Access& x) { return !x.indices.empty() && ir::IsUnitRamp(x.indices.back()); };
    Require(is_ramp(a) || !is_ramp(b));
    const int lanes = a.type().lanes / a.buffer->dtype.lanes;
    Require(lanes <= kMostLanes && (touches_memory || (lanes == 1 && b.type() == b.buffer->dtype)));
    const smt::Solver::Scope scope(solver_);
    const SymbolicView& view = a_.ViewOf(a.buffer);
    std::vector<Expr> goals;
    for (int lane = 0; lane < lanes; ++lane) {
      const Expr x = a_.Address(a, lane);
      const Expr y = b_.Address(b, lane);
      solver_.AssumeDefined(x);
      if (touches_memory && !a.mask && view.base) {
        solver_.Assume(Binary(kLE, view.base, x));
        solver_.Assume(Binary(kLT, x, Binary(kAdd, view.base, view.bytes)));
      }
      if (!ir::Equal(x, y)) goals.push_back(Binary(kEQ, x, y));
    }
    Require(goals.empty() || solver_.Proves(goals));
  }

  void Exprs(const Expr& a, const Expr& b) {
    Require(!a == !b);
    if (!a) return;
    Require(a->type == b->type && a->type.lanes <= kMostLanes);
    if (a_.IsIndex(a)) {
      // A pointer that is spelled as `tvm_access_ptr` also says what a callee may reach.
      Require(!ir::AsCall(b, ir::Builtin::kAccessPtr));
      for (int lane = 0; lane < a->type.lanes; ++lane) Prove(a_.Lower(a, lane), b_.Lower(b, lane));
      return;
    }
    Require(ir::SameHead(*a, *b));
    if (a->kind == kVar) return Require(ir::Equal(a_.Lower(a), b_.Lower(b)));
    if (const auto* node = a->As<ir::AccessNode>())
      return Accesses(node->access, b->As<ir::AccessNode>()->access, a->kind == kLoad);
    if (const auto* ref = a->As<ir::BufferRefNode>()) {
      const Expr& identity = a_.ViewOf(ref->buffer).identity;
      const ir::Buffer& other = b->As<ir::BufferRefNode>()->buffer;
      Require(identity && identity == b_.ViewOf(other).identity);
      return ref->buffer->shape.empty() ? void() : Exprs(ref->buffer->shape[0], other->shape[0]);
    }
    const Scope scope(*this);
    if (a->kind == kLet) {
      Exprs(a->operands[1], b->operands[1]);
      DefineValue(ir::AsVar(a->operands[0]), ir::AsVar(b->operands[0]), a->operands[1]);
      return Exprs(a->operands[2], b->operands[2]);
    }
    const bool has_effects = a->kind == kCall && ir::InfoOf(a->As<ir::CallNode>()->builtin).has_effects;
    const bool guards =
        ir::AsCall(a, ir::Builtin::kIfThenElse) && a->operands[0]->type.is_scalar() && a_.IsIndex(a->operands[0]);
    for (size_t i = 0; i < a->operands.size(); ++i) {
      const smt::Solver::Scope branch(solver_);
      if (guards && i > 0) Learn([&] { return i == 1 ? a_.Lower(a->operands[0]) : ir::Not(a_.Lower(a->operands[0])); });
      Exprs(a->operands[i], b->operands[i]);
    }
    if (has_effects) ++epoch_;
  }

  /// Operands are compared in the order of their positions, which need not be that of evaluation. So in a statement
  /// with effects, no load may lean on what was known of memory before it.
  void Roots(const Expr& a, const Expr& b) {
    if (a && ir::HasEffects(a)) ++epoch_;
    Exprs(a, b);
  }

  void Layouts(const ir::BufferNode& a, const ir::BufferNode& b, bool with_leading_extent) {
    Require(a.dtype == b.dtype && a.scope == b.scope && a.shape.size() == b.shape.size() &&
            a.strides.size() == b.strides.size() && a.data_alignment == b.data_alignment &&
            a.offset_factor == b.offset_factor);
    const std::vector<Expr> x = ir::LayoutOf(a);
    const std::vector<Expr> y = ir::LayoutOf(b);
    for (size_t i = with_leading_extent || a.shape.empty() ? 0 : 1; i < x.size(); ++i) {
      Exprs(x[i], y[i]);
      solver_.AssumeDefined(a_.Lower(x[i]));
    }
  }

  void DefineViews(const ir::Buffer& a, const ir::Buffer& b, SymbolicView view) {
    view.identity = ir::NewVar(a->name, smt::kUnbounded);
    a_.definitions.Define(a.get(), {.view = view});
    b_.definitions.Define(b.get(), {.view = view});
  }

  void Allocate(const ir::Buffer& a, const ir::Buffer& b, bool is_parameter = false, bool is_frozen = false) {
    Layouts(*a, *b, true);
    SymbolicView view = a_.Lay(*a, ir::NewVar(a->name, smt::kUnbounded));
    view.is_frozen = is_frozen;
    std::vector<Expr> last;
    for (const Expr& extent : a->shape) last.push_back(Binary(kSub, Unbounded(a_.Lower(extent)), Unbounded(1)));
    const Expr elements = Binary(kAdd, SymbolicSide::Element(view, last), Unbounded(1));
    if (is_parameter || a->strides.empty()) {
      view.base = view.pointer;
      view.bytes = Binary(kMul, elements, Unbounded(int64_t{a->dtype.lanes} * a->dtype.element_bytes()));
    }
    if (is_parameter) AssumeUsualSize(*a, elements);
    DefineViews(a, b, view);
  }

  void AssumeUsualSize(const ir::BufferNode& buffer, const Expr& elements) {
    const std::vector<Expr> layout = ir::LayoutOf(buffer);
    if (std::ranges::all_of(layout, [](const Expr& part) { return ir::AsInt(part).has_value(); })) return;
    for (size_t i = 0; i < layout.size(); ++i) {
      const bool is_extent = has_free_sizes_ && i < buffer.shape.size() && ir::AsVar(layout[i]);
      solver_.Assume(Binary(kGE, Unbounded(a_.Lower(layout[i])), Unbounded(is_extent ? 1 : 0)));
    }
    if (has_free_sizes_) solver_.Assume(Binary(kLE, elements, Unbounded(kMaxElements)));
    // If the buffer's literals alone put it past the limit, anything would follow.
    Require(solver_.Solve({}).has_value());
  }

  /// `before` alone has these. What would make it undefined may be assumed not to happen.
  void Match(const ir::MatchBuffer& match) {
    const ir::BufferNode& buffer = *match.buffer;
    SymbolicView view = a_.ViewOf(match.source.buffer);
    std::vector<Expr> starts;
    std::vector<Expr> extents;
    for (const ir::Range& range : match.source.ranges) {
      solver_.AssumeDefined(starts.emplace_back(a_.Lower(range.min)));
      solver_.AssumeDefined(extents.emplace_back(a_.Lower(range.extent)));
    }
    const auto dropped = std::ssize(starts) - std::ssize(buffer.shape);
    view.offset = SymbolicSide::Element(view, starts);
    view.strides.erase(view.strides.begin(), view.strides.begin() + dropped);
    view.identity = nullptr;
    const auto bind = [&](const Expr& declared, const Expr& actual) {
      if (ir::AsVar(declared) && !a_.definitions.Find(declared.get()))
        a_.definitions.Define(declared.get(), {NewSymbol(ir::AsVar(declared))});
      solver_.Assume(Binary(kEQ, Unbounded(a_.Lower(declared)), Unbounded(actual)));
    };
    if (ir::AsInt(buffer.elem_offset) != 0) bind(buffer.elem_offset, view.offset);
    for (size_t i = buffer.strides.size(); i-- > 0;) bind(buffer.strides[i], view.strides[i]);
    for (size_t i = 0; i < buffer.shape.size(); ++i) bind(buffer.shape[i], extents[dropped + i]);
    a_.definitions.Define(match.buffer.get(), {.view = view});
  }

  void Bodies(const Stmt& a, const Stmt& b) {
    const Scope scope(*this);
    const std::vector<Stmt> x = StatementsOf(a);
    const std::vector<Stmt> y = StatementsOf(b);
    Require(x.size() == y.size());
    for (size_t i = 0; i < x.size(); ++i) {
      Require(x[i]->node.index() == y[i]->node.index());
      std::visit([&]<typename Node>(const Node& node) { Pair(node, *y[i]->As<Node>()); }, x[i]->node);
    }
  }

  void Guarded(const Expr& condition, bool holds, const Stmt& a, const Stmt& b) {
    const smt::Solver::Scope scope(solver_);
    if (!ir::HasEffects(condition))
      Learn([&] { return Binary(holds ? kNE : kEQ, Unbounded(a_.Lower(condition)), Unbounded(0)); });
    Bodies(a, b);
  }

  void Pair(const ir::Bind& a, const ir::Bind& b) {
    Roots(a.value, b.value);
    DefineValue(a.var, b.var, a.value);
  }

  void Pair(const ir::AllocBuffer& a, const ir::AllocBuffer& b) {
    Require(ir::FragmentLayout(a) == ir::FragmentLayout(b));
    Allocate(a.buffer, b.buffer);
  }

  void Pair(const ir::DeclBuffer& a, const ir::DeclBuffer& b) {
    Roots(a.data, b.data);
    Layouts(*a.buffer, *b.buffer, false);
    const Expr pointer = ir::NewVar(a.buffer->name, smt::kUnbounded);
    Learn([&] { return Binary(kEQ, pointer, a_.Lower(a.data)); });
    DefineViews(a.buffer, b.buffer, a_.Lay(*a.buffer, pointer));
  }

  void Pair(const ir::Store& a, const ir::Store& b) {
    Roots(a.value, b.value);
    Accesses(a.access, b.access, true);
    ++epoch_;
  }

  static void Pair(const ir::Seq& /*a*/, const ir::Seq& /*b*/) { throw NoProof{}; }
  static void Pair(const ir::Break& /*a*/, const ir::Break& /*b*/) {}
  static void Pair(const ir::Continue& /*a*/, const ir::Continue& /*b*/) {}
  void Pair(const ir::Evaluate& a, const ir::Evaluate& b) { Roots(a.value, b.value); }
  void Pair(const ir::Return& a, const ir::Return& b) { Roots(a.value, b.value); }

  void Pair(const ir::Attr& a, const ir::Attr& b) {
    Require(a.role == b.role);
    if (a.role != ir::AttrRole::kHint) Roots(a.value, b.value);
    if (a.role == ir::AttrRole::kReduceScope) Reducers(*a.reducer, *b.reducer);
    Bodies(a.body, b.body);
  }

  void Reducers(const ir::Reducer& a, const ir::Reducer& b) {
    Require(a.result.size() == b.result.size());
    const Scope scope(*this);
    for (size_t i = 0; i < a.result.size(); ++i) {
      Roots(a.identity[i], b.identity[i]);
      DefineData(a.lhs[i], b.lhs[i]);
      DefineData(a.rhs[i], b.rhs[i]);
    }
    for (size_t i = 0; i < a.result.size(); ++i) Roots(a.result[i], b.result[i]);
  }

  void Pair(const ir::Assert& a, const ir::Assert& b) {
    Roots(a.condition, b.condition);
    if (!ir::HasEffects(a.condition)) Learn([&] { return a_.Lower(a.condition); });
  }

  void Pair(const ir::IfThenElse& a, const ir::IfThenElse& b) {
    Roots(a.condition, b.condition);
    Guarded(a.condition, true, a.then_case, b.then_case);
    // If the first branch stores, the second starts in a new epoch, of which only the condition is known.
    Guarded(a.condition, false, a.else_case, b.else_case);
  }

  void Pair(const ir::While& a, const ir::While& b) {
    ++epoch_;
    Roots(a.condition, b.condition);
    Guarded(a.condition, true, a.body, b.body);
    ++epoch_;
  }

  void Pair(const ir::For& a, const ir::For& b) {
    Require(a.kind == b.kind && a.thread_tag == b.thread_tag && a.is_launch == b.is_launch);
    Roots(a.min, b.min);
    Roots(a.extent, b.extent);
    Roots(a.step, b.step);
    const Scope scope(*this);
    const Expr var = NewSymbol(a.var);
    const auto distance = [&] { return Binary(kSub, Unbounded(var), Unbounded(a_.Lower(a.min))); };
    Learn([&] { return Binary(kGE, distance(), Unbounded(0)); });
    Learn([&] { return Binary(kLT, distance(), Unbounded(a_.Lower(a.extent))); });
    if (a.step)
      Learn([&] { return Binary(kEQ, Binary(kFloorMod, distance(), Unbounded(a_.Lower(a.step))), Unbounded(0)); });
    solver_.Assume(Binary(kEQ, DefineSymbol(a.var, b.var), var));
    ++epoch_;
    Bodies(a.body, b.body);
    ++epoch_;
  }

  void Pair(const ir::Block& a, const ir::Block& b) {
    Require(a.iters.size() == b.iters.size() && a.allocations.size() == b.allocations.size() && b.matches.empty());
    Roots(a.predicate, b.predicate);
    const Scope scope(*this);
    if (a.predicate) Learn([&] { return a_.Lower(a.predicate); });
    std::vector<Expr> values;
    for (size_t i = 0; i < a.iters.size(); ++i) {
      Require(a.iters[i].kind == b.iters[i].kind && a.iters[i].var->type == a.iters[i].value->type);
      Roots(a.iters[i].value, b.iters[i].value);
      values.push_back(a_.Lower(a.iters[i].value));
    }
    for (size_t i = 0; i < a.iters.size(); ++i)
      solver_.Assume(Binary(kEQ, DefineSymbol(a.iters[i].var, b.iters[i].var), values[i]));
    for (size_t i = 0; i < a.allocations.size(); ++i) Allocate(a.allocations[i], b.allocations[i]);
    for (const ir::MatchBuffer& match : a.matches) Match(match);
    Require(!a.init == !b.init);
    for (size_t i = 0; a.init && i < a.iters.size(); ++i) {
      if (a.iters[i].kind == ir::IterKind::kReduce) Roots(a.iters[i].domain.min, b.iters[i].domain.min);
    }
    Bodies(a.init, b.init);
    Bodies(a.body, b.body);
  }

  bool has_free_sizes_;
  smt::Solver solver_;
  int epoch_ = 0;
  std::map<std::string, Expr> free_;
  SymbolicSide a_{[this](const ir::VarNode& var) { return FreeSymbol(var); }, epoch_};
  SymbolicSide b_{[this](const ir::VarNode& var) { return FreeSymbol(var); }, epoch_};
};

bool HasClashingNames(const Subject& subject) {
  std::unordered_set<std::string> names;
  return !std::ranges::all_of(subject.free_vars, [&](const ir::Var& var) { return names.insert(var->name).second; });
}

}  // namespace

bool LowersMatches(const Subject& before, const Subject& after) {
  return HasMatches(before.entry) && !HasMatches(after.entry);
}

bool ProveAligned(const Subject& before, const Subject& after, bool may_alias, bool has_free_sizes) {
  if (HasClashingNames(before) || HasClashingNames(after)) return false;
  try {
    Prover(has_free_sizes).Functions(before.entry, after.entry, may_alias);
    return true;
  } catch (const NoProof&) {
    return false;
  }
}

}  // namespace tircheck::verifier
