#include "passes/guarded_rewriter.h"

#include <algorithm>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/equal.h"
#include "ir/visitor.h"
#include "passes/refusal.h"

namespace tircheck::passes {

using enum ir::ExprKind;

ir::Function GuardedRewriter::RewriteFunction(ir::Function function) {
  for (const ir::Param& param : function.params) {
    if (param.var) defined_.push_back(param.var);
    if (!param.buffer) continue;
    const ir::BufferNode& buffer = *param.buffer;
    for (const ir::Expr& part : ir::LayoutOf(buffer)) {
      ir::ForEachExpr(part, [&](const ir::Expr& expr) { defined_.push_back(ir::AsVar(expr)); });
    }
    for (const ir::Expr& extent : buffer.shape) Assume(ir::Binary(kGE, extent, ir::Constant(extent->type, 0)));
    const ir::Type type = buffer.elem_offset->type;
    if (ir::AsVar(buffer.elem_offset) && buffer.offset_factor > 1) {
      Assume(ir::Binary(kEQ, ir::Binary(kFloorMod, buffer.elem_offset, ir::Constant(type, buffer.offset_factor)),
                        ir::Constant(type, 0)));
    }
  }
  function.body = RewriteStmt(function.body);
  return function;
}

void GuardedRewriter::Assume(const ir::Expr& condition) {
  const auto reads = [](const ir::Expr& expr) { return expr->kind == kLoad; };
  if (!ir::Contains(condition, reads) && !ir::HasEffects(condition)) solver_.Assume(condition);
}

void GuardedRewriter::Define(const ir::Var& var, const ir::Expr& value) {
  defined_.push_back(var);
  if (var->type.is_integer() && var->type.is_scalar()) Assume(ir::Combine(kEQ, var, value));
}

bool GuardedRewriter::CanProveEqual(const ir::Expr& a, const ir::Expr& b) {
  if (ir::AsInt(a) && ir::AsInt(a) == ir::AsInt(b)) return true;
  return ir::Equal(a, b) || CanProve(ir::Combine(kEQ, a, b));
}

bool GuardedRewriter::IsDefined(const ir::Var& var) const { return std::ranges::find(defined_, var) != defined_.end(); }

void GuardedRewriter::Refuse(const std::string& cause) const { throw Refusal(cause, line_); }

ir::Stmt GuardedRewriter::RewriteBody(const ir::Stmt& body, const ir::Expr& condition) {
  if (!body) return nullptr;
  const smt::Solver::Scope scope(solver_);
  const size_t outer = defined_.size();
  if (condition) Assume(condition);
  ir::Stmt result = RewriteStmt(body);
  defined_.resize(outer);
  return result;
}

ir::StmtNode::Variant GuardedRewriter::Rewrite(ir::For loop) {
  for (ir::Expr* bound : {&loop.min, &loop.extent, &loop.step}) *bound = *bound ? RewriteExpr(*bound) : nullptr;
  for (auto& [key, value] : loop.annotations) value = RewriteAnnotation(value);
  const smt::Solver::Scope scope(solver_);
  const ir::Expr distance = ir::Combine(kSub, loop.var, loop.min);
  Assume(ir::Combine(kGE, loop.var, loop.min));
  Assume(ir::Combine(kLT, distance, loop.extent));
  if (loop.step) Assume(ir::Combine(kEQ, ir::Combine(kFloorMod, distance, loop.step), ir::Constant(distance->type, 0)));
  defined_.push_back(loop.var);
  loop.body = RewriteBody(loop.body);
  defined_.pop_back();
  return loop;
}

ir::StmtNode::Variant GuardedRewriter::Rewrite(ir::Block block) {
  const smt::Solver::Scope scope(solver_);
  const size_t outer = defined_.size();
  if (block.predicate) Assume(block.predicate = RewriteExpr(block.predicate));
  for (ir::BlockIter& iter : block.iters) {
    iter.domain = {RewriteExpr(iter.domain.min), RewriteExpr(iter.domain.extent)};
    Define(iter.var, iter.value = RewriteExpr(iter.value));
  }
  block = RewriteBlock(std::move(block));
  defined_.resize(outer);
  return block;
}

ir::Block GuardedRewriter::RewriteBlock(ir::Block block) {
  for (ir::Buffer& buffer : block.allocations) buffer = RewriteBufferDefinition(buffer);
  for (ir::MatchBuffer& match : block.matches)
    match = {RewriteBufferDefinition(match.buffer), RewriteRegion(match.source)};
  for (auto* regions : {&block.reads, &block.writes}) {
    if (*regions)
      std::ranges::transform(**regions, (*regions)->begin(),
                             [&](const ir::Region& region) { return RewriteRegion(region); });
  }
  for (auto& [key, value] : block.annotations) value = RewriteAnnotation(value);
  block.init = RewriteBody(block.init);
  block.body = RewriteBody(block.body);
  return block;
}

ir::Stmt GuardedRewriter::RewriteStmt(const ir::Stmt& stmt) {
  const int outer_line = std::exchange(line_, stmt->line);
  ir::Stmt result;
  if (const auto* loop = stmt->As<ir::For>()) {
    result = ir::MakeStmt(Rewrite(*loop), stmt->line);
  } else if (const auto* block = stmt->As<ir::Block>()) {
    result = ir::MakeStmt(Rewrite(*block), stmt->line);
  } else if (const auto* branch = stmt->As<ir::IfThenElse>()) {
    const ir::Expr condition = RewriteExpr(branch->condition);
    const ir::Expr holds = ir::Convert(ir::Type::Bool(), condition);
    result = ir::MakeStmt(ir::IfThenElse{condition, RewriteBody(branch->then_case, holds),
                                         RewriteBody(branch->else_case, ir::Not(holds))},
                          stmt->line);
  } else if (const auto* repeat = stmt->As<ir::While>()) {
    result = ir::MakeStmt(ir::While{RewriteExpr(repeat->condition), RewriteBody(repeat->body)}, stmt->line);
  } else {
    result = Rewriter::RewriteStmt(stmt);
    if (const auto* bind = result->As<ir::Bind>()) Define(bind->var, bind->value);
    if (const auto* check = result->As<ir::Assert>()) Assume(check->condition);
  }
  line_ = outer_line;
  return result;
}

}  // namespace tircheck::passes
