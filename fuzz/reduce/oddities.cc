#include "fuzz/reduce/oddities.h"

#include "fuzz/targets/pass_orders.h"
#include "ir/equal.h"
#include "ir/visitor.h"

namespace tircheck::fuzz {
namespace {

using ir::Expr;

bool Mentions(const Expr& expr, const ir::Var& var) {
  return ir::Contains(expr, [&](const Expr& part) { return part == var; });
}

class Finder : public ir::Visitor {
 public:
  explicit Finder(bool is_scheduled) : is_scheduled_(is_scheduled) {}

  Oddities found;

  void VisitBufferDefinition(const ir::Buffer& buffer) override {
    for (const Expr& extent : buffer->shape) Note(kEmptyExtent, ir::AsInt(extent).value_or(1) < 1);
    std::vector<std::pair<int64_t, int64_t>> axes;
    for (size_t i = 0; i < buffer->strides.size(); ++i) {
      if (ir::AsInt(buffer->strides[i]) && ir::AsInt(buffer->shape[i]))
        axes.emplace_back(*ir::AsInt(buffer->strides[i]), *ir::AsInt(buffer->shape[i]));
    }
    std::ranges::sort(axes);
    for (size_t i = 0; i < axes.size(); ++i)
      Note(kOverlap, axes[i].first < (i == 0 ? 1 : axes[i - 1].first * axes[i - 1].second));
  }

  void VisitExpr(const Expr& expr) override {
    if (expr->kind == ir::ExprKind::kSelect || ir::AsCall(expr, ir::Builtin::kIfThenElse))
      NoteCondition(expr->operands[0]);
    Visitor::VisitExpr(expr);
  }

  void VisitStmt(const ir::Stmt& stmt) override {
    const std::pair outer(loops_, is_in_block_);
    if (const auto* branch = stmt->As<ir::IfThenElse>()) NoteCondition(branch->condition);
    if (const auto* loop = stmt->As<ir::While>()) NoteCondition(loop->condition);
    Note(kLooseStatement, is_scheduled_ && !is_in_block_ && (stmt->As<ir::Store>() || stmt->As<ir::AllocBuffer>()));
    if (const auto* loop = stmt->As<ir::For>()) {
      Note(kEmptyExtent, ir::AsInt(loop->extent).value_or(1) < 1);
      if (ir::AsInt(loop->extent) != 1) loops_.push_back(loop->var);
    }
    if (const auto* block = stmt->As<ir::Block>(); block && block->name != "root") {
      if (is_scheduled_ || !block->iters.empty()) NoteBlock(*block);
      loops_.clear();
      is_in_block_ = true;
    }
    Visitor::VisitStmt(stmt);
    std::tie(loops_, is_in_block_) = outer;
  }

 private:
  void Note(Oddity oddity, bool holds) { found[oddity] = found[oddity] || holds; }

  void NoteCondition(const Expr& condition) {
    Note(kConstantCondition, !ir::Contains(condition, [](const Expr& part) {
           return ir::AsVar(part) || part->kind == ir::ExprKind::kLoad;
         }));
  }

  void NoteBlock(const ir::Block& block) {
    if (block.predicate) NoteCondition(block.predicate);
    for (const ir::Var& loop : loops_)
      Note(kUnusedLoop,
           std::ranges::none_of(block.iters, [&](const ir::BlockIter& iter) { return Mentions(iter.value, loop); }));
    Note(kIdleBlock, block.body->As<ir::Evaluate>() != nullptr);
    const auto* store = block.body->As<ir::Store>();
    if (!store) return Note(kOddReduction, block.init || block.body->As<ir::Seq>());
    for (const ir::BlockIter& iter : block.iters) {
      const bool is_used =
          std::ranges::any_of(store->access.indices, [&](const Expr& index) { return Mentions(index, iter.var); });
      Note(kEmptyExtent, ir::AsInt(iter.domain.extent).value_or(1) < 1);
      Note(kMisusedAxis, iter.kind == ir::IterKind::kReduce ? is_used : !is_used && ir::AsInt(iter.domain.extent) != 1);
    }
    if (!block.init) return;
    const auto* start = block.init->As<ir::Store>();
    const Expr cell = ir::Load(store->access);
    Note(kOddReduction, !start || !ir::Equal(ir::Load(start->access), cell) || !ir::IsBinary(store->value->kind) ||
                            !ir::Equal(store->value->operands[0], cell));
  }

  bool is_scheduled_;
  bool is_in_block_ = false;
  /// Since the last block, but for those that run once.
  std::vector<ir::Var> loops_;
};

}  // namespace

Oddities OdditiesOf(const Case& given) {
  Finder finder(std::ranges::any_of(given.steps, IsPrimitive));
  const ir::Function& function = given.program.functions[0];
  for (const ir::Param& param : function.params) {
    if (param.buffer) finder.VisitBufferDefinition(param.buffer);
  }
  finder.VisitStmt(function.body);
  return finder.found;
}

}  // namespace tircheck::fuzz
