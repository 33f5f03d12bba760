// One walk counts the places at which each family of changes applies, and a second makes one of them. The family is
// drawn first, since a program has hundreds of constants for each barrier.
#include "tests/mutator.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "interpreter/word.h"
#include "ir/print.h"
#include "ir/rewriter.h"
#include "ir/well_formed.h"

namespace tircheck::test {
namespace {

using ir::Builtin;
using ir::Expr;
using ir::ExprKind;
using ir::Stmt;
using ir::Type;

enum Family : uint8_t { kOperator, kOperand, kConstant, kBound, kGuard, kType, kBarrier, kOrder, kKind, kAllocation };
constexpr auto kFamilies = std::to_array<std::string_view>(
    {"operator", "operand", "constant", "bound", "guard", "type", "barrier", "order", "loop kind", "allocation"});
using Counts = std::array<uint64_t, kFamilies.size()>;

class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(seed) {}
  uint64_t Roll(uint64_t sides) { return interpreter::Mix(seed_, ++rolls_) % sides; }
  template <typename Item>
  Item OneOf(const std::vector<Item>& items) {
    return items[Roll(items.size())];
  }

 private:
  uint64_t seed_;
  uint64_t rolls_ = 0;
};

std::vector<ExprKind> Neighbours(ExprKind kind, Type type) {
  using enum ExprKind;
  if (ir::IsComparison(kind)) return {kEQ, kNE, kLT, kLE, kGT, kGE};
  if (type.is_bool()) return {kAnd, kOr};
  if (type.is_float()) return {kAdd, kSub, kMul, kDiv, kMin, kMax};
  if (kind <= kMul) return {kAdd, kSub, kMul, kMax, kBitwiseOr};
  if (kind <= kFloorMod) return {kDiv, kMod, kFloorDiv, kFloorMod};
  if (kind <= kMax) return {kMin, kMax};
  if (kind <= kRShift) return {kLShift, kRShift};
  return {kBitwiseAnd, kBitwiseOr, kBitwiseXor, kAdd};
}

std::vector<Builtin> Neighbours(Builtin builtin) {
  using enum Builtin;
  if (builtin <= kAtanh) return {kExp, kExp2, kLog, kSqrt, kRsqrt, kSigmoid, kTanh};
  if (builtin <= kFabs) return {kFloor, kCeil, kTrunc, kRound, kFabs};
  if (builtin >= kShuffle && builtin <= kShuffleXor) return {kShuffle, kShuffleUp, kShuffleDown, kShuffleXor};
  if (builtin >= kCudaShuffle && builtin <= kCudaShuffleXor)
    return {kCudaShuffle, kCudaShuffleUp, kCudaShuffleDown, kCudaShuffleXor};
  return {};
}

/// Types that lose some values of this one.
std::vector<Type> Narrower(Type type) {
  constexpr Type kBFloat16{ir::TypeCode::kBFloat, 16};
  if (type.is_integer() && type.bits >= 16) return {Type::Int(type.bits / 2), Type::UInt(type.bits / 2), Type::Int(8)};
  if (type.code != ir::TypeCode::kFloat) return {};
  if (type.bits == 16) return {kBFloat16};
  return {Type::Float(type.bits / 2), kBFloat16};
}

Expr Plus(const Expr& value, int64_t step) {
  const std::optional<int64_t> literal = ir::AsInt(value);
  if (!literal)
    return ir::Binary(step < 0 ? ExprKind::kSub : ExprKind::kAdd, value, ir::Constant(value->type, std::abs(step)));
  return ir::IntImm(value->type,
                    interpreter::Wrap(value->type, static_cast<int64_t>(static_cast<uint64_t>(*literal) + step)));
}

bool IsBarrier(const Stmt& stmt) {
  const auto* evaluate = stmt->As<ir::Evaluate>();
  const auto* call = evaluate ? evaluate->value->As<ir::CallNode>() : nullptr;
  return call && (ir::IsBarrier(call->builtin) ||
                  (call->builtin >= Builtin::kAsyncCommit && call->builtin <= Builtin::kAsyncWaitAll));
}

bool IsDefinition(const Stmt& stmt) {
  return stmt->As<ir::Bind>() || stmt->As<ir::AllocBuffer>() || stmt->As<ir::DeclBuffer>();
}

std::vector<Stmt> Statements(const Stmt& stmt) {
  const auto* seq = stmt->As<ir::Seq>();
  return seq ? seq->stmts : std::vector{stmt};
}

class Mutator final : public ir::Rewriter {
 public:
  /// Makes the change at place number `place` of the family. With none it only counts.
  Mutator(uint64_t seed, std::optional<Family> family, uint64_t place) : dice_(seed), family_(family), place_(place) {}

  ir::Module Apply(ir::Module module) {
    for (ir::Function& function : module.functions) {
      inputs_.clear();
      for (const ir::Param& param : function.params) {
        if (param.buffer) inputs_.push_back(param.buffer);
      }
      if (function.body) function.body = RewriteStmt(function.body);
    }
    return module;
  }

  const Counts& counts() const { return counts_; }
  /// Empty if the draw left the program as it was.
  const std::string& change() const { return change_; }

  Expr RewriteExpr(const Expr& original) override {
    Expr expr = Rewriter::RewriteExpr(original);
    if (const auto* ref = expr->As<ir::BufferRefNode>(); ref && ref->buffer == old_buffer_)
      return expr->kind == ExprKind::kBuffer ? ir::BufferArgument(new_buffer_) : ir::BufferData(new_buffer_);
    Expr changed = Change(expr);
    if (!changed) return expr;
    if (ir::ToString(expr) != ir::ToString(changed))
      change_ = fmt::format("{} became {}", ir::ToString(expr), ir::ToString(changed));
    return changed;
  }

  ir::Access RewriteAccess(const ir::Access& original, ir::AccessUse use) override {
    ir::Access access = Rewriter::RewriteAccess(original, use);
    if (access.buffer == old_buffer_) access.buffer = new_buffer_;
    if (access.mask && IsChosen(kGuard)) {
      access.mask = nullptr;
      Note("{} lost its mask", access.buffer->name);
    }
    std::vector<ir::Buffer> others = inputs_;
    std::erase_if(others, [&](const ir::Buffer& other) {
      return other == access.buffer || other->dtype != access.buffer->dtype ||
             other->shape.size() != access.indices.size();
    });
    if (!others.empty() && IsChosen(kOperand)) {
      access.buffer = dice_.OneOf(others);
      Note("{} became {}", ir::ToString(original), ir::ToString(access));
    }
    return access;
  }

  ir::Region RewriteRegion(const ir::Region& original) override {
    ir::Region region = Rewriter::RewriteRegion(original);
    if (region.buffer == old_buffer_) region.buffer = new_buffer_;
    return region;
  }

  ir::Annotation RewriteAnnotation(ir::Annotation annotation) override {
    const bool outer = std::exchange(is_in_hint_, true);
    annotation = Rewriter::RewriteAnnotation(std::move(annotation));
    is_in_hint_ = outer;
    return annotation;
  }

  Stmt RewriteStmt(const Stmt& stmt) override {
    const size_t outer = indices_.size();
    Stmt result = std::visit([&](const auto& node) { return Change(node, stmt); }, stmt->node);
    indices_.resize(outer);
    return result;
  }

 private:
  bool IsChosen(Family family) { return !is_in_hint_ && counts_[family]++ == place_ && family == family_; }

  template <typename... Parts>
  void Note(fmt::format_string<Parts...> format, Parts&&... parts) {
    change_ = fmt::format(format, std::forward<Parts>(parts)...);
  }

  /// Null to leave it.
  Expr Change(const Expr& expr) {
    const Type type = expr->type;
    if (expr->kind == ExprKind::kIntImm && IsChosen(kConstant)) {
      const int64_t value = *ir::AsInt(expr);
      if (type.is_bool()) return ir::IntImm(type, value == 0 ? 1 : 0);
      return Plus(expr, dice_.OneOf<int64_t>({1, 1, -1, -1, 2, value, -(value / 2)}));
    }
    if (const auto* literal = expr->As<ir::FloatImmNode>(); literal && IsChosen(kConstant)) {
      const double value = literal->value;
      return ir::FloatImm(type, dice_.OneOf<double>({value + 1, -value, value / 2, value * 0.999, 0}));
    }
    if (std::ranges::find(indices_, expr) != indices_.end() && IsChosen(kOperand)) {
      const Expr other = dice_.OneOf(indices_);
      if (other == expr) return dice_.Roll(2) == 0 ? Plus(expr, 1) : ir::IntImm(type, 0);
      return other->type == type ? other : ir::Cast(type, other);
    }
    if (ir::IsBinary(expr->kind) && IsChosen(kOperator)) return ChangeOperator(expr);
    if (expr->kind == ExprKind::kNot && IsChosen(kOperator)) return expr->operands[0];
    if (const auto* shuffle = expr->As<ir::ShuffleNode>(); shuffle && IsChosen(kOperand))
      return ir::Shuffle(expr->operands, {shuffle->picks.rbegin(), shuffle->picks.rend()});
    if (const auto* call = expr->As<ir::CallNode>(); call && !Neighbours(call->builtin).empty() && IsChosen(kOperator))
      return ir::Call(type, dice_.OneOf(Neighbours(call->builtin)), expr->operands);
    if ((expr->kind == ExprKind::kSelect || ir::AsCall(expr, Builtin::kIfThenElse)) && IsChosen(kGuard)) {
      const std::vector<Expr>& in = expr->operands;
      return dice_.OneOf<Expr>(
          {in[1], in[2], ir::Select(in[0], in[1], in[2]), ir::WithOperands(expr, {in[0], in[2], in[1]})});
    }
    const bool is_computed = ir::IsBinary(expr->kind) || expr->kind == ExprKind::kLoad || expr->kind == ExprKind::kCast;
    if (is_computed && !Narrower(type).empty() && IsChosen(kType)) {
      const Type narrow = dice_.OneOf(Narrower(type)).WithLanes(type.lanes);
      if (!ir::IsBinary(expr->kind) || dice_.Roll(2) == 0) return ir::Cast(type, ir::Cast(narrow, expr));
      return ir::Cast(type,
                      ir::Binary(expr->kind, ir::Cast(narrow, expr->operands[0]), ir::Cast(narrow, expr->operands[1])));
    }
    return nullptr;
  }

  Expr ChangeOperator(const Expr& expr) {
    const Expr& a = expr->operands[0];
    const Expr& b = expr->operands[1];
    const uint64_t choice = dice_.Roll(6);
    if (choice == 0) return ir::Binary(expr->kind, b, a);
    if (choice == 1 && a->type == expr->type) return dice_.OneOf(expr->operands);
    if (choice == 2 && ir::IsBinary(a->kind) && a->operands[0]->type == expr->type)
      return ir::Binary(a->kind, a->operands[0], ir::Binary(expr->kind, a->operands[1], b));
    return ir::Binary(dice_.OneOf(Neighbours(expr->kind, a->type)), a, b);
  }

  template <typename Node>
  Stmt Change(const Node& /*node*/, const Stmt& stmt) {
    return Rewriter::RewriteStmt(stmt);
  }

  Stmt Change(const ir::Store& /*node*/, const Stmt& original) {
    Stmt stmt = Rewriter::RewriteStmt(original);
    if (indices_.empty() || !IsChosen(kGuard)) return stmt;
    // Wrong in few iterations, or on few values, which is what testing misses.
    ir::Store store = *stmt->As<ir::Store>();
    const Type type = store.value->type;
    if (dice_.Roll(3) == 0 && (type.is_integer() || type.is_float())) {
      const Expr rare = ir::Constant(type, dice_.OneOf<int64_t>({0, 3, 77}));
      store.value = ir::Select(ir::Binary(ExprKind::kEQ, store.value, rare), Plus(rare, 1), store.value);
      Note("{} stores another value in place of {}", ir::Headline(*stmt), ir::ToString(rare));
      return ir::MakeStmt(store, stmt->line);
    }
    const Expr index = dice_.OneOf(indices_);
    const Expr guard =
        ir::Binary(ExprKind::kNE, index, ir::IntImm(index->type, dice_.OneOf<int64_t>({0, 1, 3, 7, 31})));
    Note("{} runs only if {}", ir::Headline(*stmt), ir::ToString(guard));
    return ir::MakeStmt(ir::IfThenElse{guard, stmt}, stmt->line);
  }

  Stmt Change(const ir::IfThenElse& branch, const Stmt& stmt) {
    if (!IsChosen(kGuard)) return Rewriter::RewriteStmt(stmt);
    ir::IfThenElse changed = branch;
    const uint64_t choice = dice_.Roll(3);
    changed.condition = choice == 0 ? ir::Not(branch.condition) : ir::IntImm(Type::Bool(), 1);
    Note("{} became {}", ir::Headline(*stmt), ir::ToString(changed.condition));
    return choice == 1 ? branch.then_case : ir::MakeStmt(changed, stmt->line);
  }

  Stmt Change(const ir::For& original, const Stmt& stmt) {
    ir::For loop = original;
    if (IsChosen(kBound)) {
      ChangeBounds(loop);
    } else if (IsChosen(kKind)) {
      ChangeKind(loop);
    } else if (!loop.step && IsChosen(kOrder)) {
      return Reorder(loop, stmt);
    } else if (Statements(loop.body)[0]->As<ir::AllocBuffer>() && IsChosen(kAllocation)) {
      std::vector<Stmt> body = Statements(loop.body);
      loop.body = ir::MakeSeq({body.begin() + 1, body.end()});
      Note("{} moved out of its loop", ir::Headline(*body[0]));
      return ir::MakeSeq({body[0], ir::MakeStmt(loop, stmt->line)});
    } else {
      for (Expr* bound : {&loop.min, &loop.extent, &loop.step}) {
        // A launch has no other start than 0.
        if (*bound && (bound == &loop.extent || !loop.is_launch)) *bound = RewriteExpr(*bound);
      }
      indices_.push_back(loop.var);
      loop.body = RewriteStmt(loop.body);
      return ir::MakeStmt(loop, stmt->line);
    }
    Stmt changed = ir::MakeStmt(loop, stmt->line);
    if (ir::Headline(*stmt) != ir::Headline(*changed))
      Note("{} became {}", ir::Headline(*stmt), ir::Headline(*changed));
    return changed;
  }

  void ChangeBounds(ir::For& loop) {
    const uint64_t choice = dice_.Roll(loop.kind == ir::ForKind::kThreadBinding ? 3 : 6);
    if (choice == 0 || choice == 3) loop.extent = Plus(loop.extent, -1);
    if (choice == 1) loop.extent = Plus(loop.extent, 1);
    if (choice == 2) loop.extent = ir::Binary(ExprKind::kMin, loop.extent, ir::IntImm(loop.extent->type, 40));
    if (choice == 3 || choice == 4) loop.min = Plus(loop.min, 1);
    if (choice == 5) loop.step = ir::IntImm(loop.var->type, 2);
  }

  void ChangeKind(ir::For& loop) {
    using enum ir::ForKind;
    if (loop.kind == kThreadBinding && dice_.Roll(2) == 0) {
      loop.thread_tag = dice_.OneOf<std::string>({"threadIdx.x", "threadIdx.y", "blockIdx.x", "blockIdx.z"});
      return;
    }
    loop.kind = dice_.OneOf<ir::ForKind>({kSerial, kParallel, kParallel, kVectorized, kUnrolled});
    loop.thread_tag.clear();
    loop.is_launch = false;
  }

  /// Swaps it with the loop inside, splits its body between two loops, or runs it backwards.
  Stmt Reorder(ir::For loop, const Stmt& stmt) {
    const bool reverses = dice_.Roll(3) == 0;
    if (const auto* nested = loop.body->As<ir::For>(); nested && !reverses) {
      ir::For inner = *nested;
      loop.body = inner.body;
      inner.body = ir::MakeStmt(loop, stmt->line);
      Note("the loops over {} and {} changed places", loop.var->name, inner.var->name);
      return ir::MakeStmt(inner, stmt->line);
    }
    const std::vector<Stmt> body = Statements(loop.body);
    ir::For last = loop;
    last.var = ir::NewVar(loop.var->name, loop.var->type);
    const auto replace = [&](const Stmt& part, const Expr& value) {
      return ir::MakeSeq({ir::MakeStmt(ir::Bind{loop.var, value}), part});
    };
    if (body.size() > 1 && !reverses && loop.kind != ir::ForKind::kThreadBinding) {
      loop.body = ir::MakeSeq({body.begin(), body.end() - 1});
      last.body = replace(body.back(), last.var);
      Note("the loop over {} became two", loop.var->name);
      return ir::MakeSeq({ir::MakeStmt(loop, stmt->line), ir::MakeStmt(last, stmt->line)});
    }
    const Expr end = ir::Binary(ExprKind::kAdd, loop.min, Plus(loop.extent, -1));
    last.body = replace(loop.body, ir::Binary(ExprKind::kSub, end, ir::Binary(ExprKind::kSub, last.var, loop.min)));
    Note("the loop over {} runs backwards", loop.var->name);
    return ir::MakeStmt(last, stmt->line);
  }

  Stmt Change(const ir::Seq& seq, const Stmt& stmt) {
    std::vector<Stmt> stmts = seq.stmts;
    for (auto it = stmts.begin(); it != stmts.end(); ++it) {
      const Stmt own = *it;  // NOLINT(performance-unnecessary-copy-initialization): it is moved about below
      if (own->As<ir::AllocBuffer>() && Sink(stmts, it)) return ir::MakeSeq(stmts);
      if (IsDefinition(own) || !IsChosen(IsBarrier(own) ? kBarrier : own->As<ir::Assert>() ? kGuard : kOrder)) continue;
      const uint64_t choice = dice_.Roll(5);
      if (choice == 0 && it != stmts.begin()) {
        std::iter_swap(it, it - 1);
        Note("{} moved up", ir::Headline(*own));
      } else if (choice <= 2 && it + 1 != stmts.end()) {
        std::iter_swap(it, it + 1);
        Note("{} moved down", ir::Headline(*own));
      } else if (choice == 3 && own->As<ir::Store>()) {
        stmts.insert(it, own);
        Note("{} runs twice", ir::Headline(*own));
      } else {
        stmts.erase(it);
        Note("{} was dropped", ir::Headline(*own));
      }
      return ir::MakeSeq(stmts);
    }
    return Rewriter::RewriteStmt(stmt);
  }

  /// Moves an allocation into the next loop, if that is the change to make.
  bool Sink(std::vector<Stmt>& stmts, std::vector<Stmt>::iterator allocation) {
    const auto next = std::find_if_not(allocation, stmts.end(), IsDefinition);
    if (next == stmts.end() || !(*next)->As<ir::For>() || !IsChosen(kAllocation)) return false;
    ir::For loop = *(*next)->As<ir::For>();
    loop.body = ir::MakeSeq({*allocation, loop.body});
    *next = ir::MakeStmt(loop, (*next)->line);
    Note("{} moved into the loop over {}", ir::Headline(**allocation), loop.var->name);
    stmts.erase(allocation);
    return true;
  }

  Stmt Change(const ir::AllocBuffer& allocation, const Stmt& stmt) {
    if (!IsChosen(kAllocation)) return Rewriter::RewriteStmt(stmt);
    return ir::MakeStmt(ir::AllocBuffer{Reallocate(allocation.buffer), allocation.annotations}, stmt->line);
  }

  ir::Buffer Reallocate(const ir::Buffer& buffer) {
    ir::BufferNode fields = *buffer;
    if (fields.shape.empty() || dice_.Roll(3) == 0) {
      fields.scope = dice_.OneOf<std::string>({"global", "shared", "local"});
      if (fields.scope != buffer->scope) Note("{} moved to {} memory", buffer->name, fields.scope);
    } else {
      Expr& extent = fields.shape[dice_.Roll(fields.shape.size())];
      extent = Plus(extent, dice_.OneOf<int64_t>({-1, -1, 1}));
      Note("an extent of {} became {}", buffer->name, ir::ToString(extent));
    }
    old_buffer_ = buffer;
    return new_buffer_ = ir::NewBuffer(std::move(fields));
  }

  Stmt Change(const ir::Block& original, const Stmt& stmt) {
    ir::Block block = original;
    // Changes to hints would only dilute the others.
    block.reads = block.writes = std::nullopt;
    for (ir::BlockIter& iter : block.iters) iter.domain = {};
    for (ir::Buffer& buffer : block.allocations) buffer = IsChosen(kAllocation) ? Reallocate(buffer) : buffer;
    if (block.predicate && IsChosen(kGuard)) {
      block.predicate = nullptr;
      Note("the block {} lost its predicate", block.name);
    }
    if (block.init && IsChosen(kGuard)) {
      const bool keeps_init = dice_.Roll(2) == 0;
      if (keeps_init) block.body = ir::MakeSeq({block.init, block.body});
      block.init = nullptr;
      Note("the init of {} {} runs", block.name, keeps_init ? "always" : "never");
    }
    const Stmt init = std::exchange(block.init, nullptr);
    const Stmt body = std::exchange(block.body, nullptr);
    block = *Rewriter::RewriteStmt(ir::MakeStmt(block))->As<ir::Block>();
    for (size_t i = 0; i < block.iters.size(); ++i) {
      block.iters[i].domain = original.iters[i].domain;
      indices_.push_back(block.iters[i].var);
    }
    block.init = init ? RewriteStmt(init) : nullptr;
    block.body = RewriteStmt(body);
    return ir::MakeStmt(block, stmt->line);
  }

  Dice dice_;
  std::optional<Family> family_;
  uint64_t place_;
  Counts counts_ = {};
  std::string change_;
  bool is_in_hint_ = false;
  /// The loop variables and block axes in scope, and the function's buffers.
  std::vector<Expr> indices_;
  std::vector<ir::Buffer> inputs_;
  ir::Buffer old_buffer_;
  ir::Buffer new_buffer_;
};

bool IsWellFormed(const ir::Module& module) {
  return std::ranges::none_of(module.functions, [&](const ir::Function& function) {
    return function.body && ir::Inspect(module, function).defect;
  });
}

}  // namespace

std::optional<Mutant> Mutate(const ir::Module& module, uint64_t seed) {
  constexpr int kAttempts = 40;
  Mutator survey(0, std::nullopt, 0);
  survey.Apply(module);
  Dice dice(seed);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto family = static_cast<Family>(dice.Roll(kFamilies.size()));
    if (survey.counts()[family] == 0) continue;
    const uint64_t place = dice.Roll(survey.counts()[family]);
    Mutator mutator(dice.Roll(UINT64_MAX), family, place);
    ir::Module mutant = mutator.Apply(module);
    if (!mutator.change().empty() && IsWellFormed(mutant))
      return Mutant{std::move(mutant), kFamilies[family], mutator.change()};
  }
  return std::nullopt;
}

}  // namespace tircheck::test
