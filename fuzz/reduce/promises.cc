// Each promise is written into a copy of the program, so that breaking it is a fault which the original lacks.
#include "fuzz/reduce/promises.h"

#include "fuzz/generate/expressions.h"
#include "ir/arithmetic.h"
#include "ir/rewriter.h"
#include "verifier/check.h"

namespace tircheck::fuzz {
namespace {

using enum ir::ExprKind;
using ir::Combine;
using ir::Expr;
using ir::MakeStmt;
using ir::Stmt;

/// `value`, after a division by zero unless the condition holds.
Expr Demand(const Expr& value, const Expr& condition) {
  return ir::Binary(kFloorDiv, value, ir::Cast(value->type, condition));
}

/// From `value` to `count` further on.
Expr Within(const Expr& value, const ir::Range& range, const Expr& count) {
  return Demand(value, ir::Binary(kAnd, Combine(kGE, value, range.min),
                                  Combine(kLE, Combine(kAdd, value, count), Combine(kAdd, range.min, range.extent))));
}

class RangeChecks : public ir::Rewriter {
 public:
  ir::Access RewriteAccess(const ir::Access& access, ir::AccessUse use) override {
    ir::Access result = Rewriter::RewriteAccess(access, use);
    for (size_t i = 0; i < result.indices.size() && use != ir::AccessUse::kAddress && !access.mask; ++i)
      result.indices[i] = Within(result.indices[i], {zero_, result.buffer->shape[i]}, one_);
    return result;
  }

  Stmt RewriteStmt(const Stmt& stmt) override {
    ir::StmtNode::Variant node = Rewriter::RewriteStmt(stmt)->node;
    if (auto* loop = std::get_if<ir::For>(&node); loop && !(ir::AsInt(loop->extent) >= 0))
      loop->extent = Demand(loop->extent, Combine(kGE, loop->extent, zero_));
    if (auto* block = std::get_if<ir::Block>(&node)) {
      for (ir::BlockIter& iter : block->iters) iter.value = Within(iter.value, iter.domain, one_);
      for (ir::MatchBuffer& match : block->matches) {
        for (size_t i = 0; i < match.source.ranges.size(); ++i) {
          ir::Range& range = match.source.ranges[i];
          range.min = Within(range.min, {zero_, match.source.buffer->shape[i]}, range.extent);
        }
      }
    }
    return MakeStmt(std::move(node));
  }

 private:
  Expr zero_ = ir::IntImm(ir::Type::Int(32), 0);
  Expr one_ = ir::IntImm(ir::Type::Int(32), 1);
};

/// Each block marks the points at which it runs. At the end, one that has no mark is read uninitialised.
class CoverageChecks : public ir::Rewriter {
 public:
  Stmt RewriteStmt(const Stmt& stmt) override {
    if (const auto* block = stmt->As<ir::Block>(); !block || block->iters.empty()) return Rewriter::RewriteStmt(stmt);
    ir::Block block = *stmt->As<ir::Block>();
    ir::BufferNode marks{"marks", ir::Type::Bool(), {}, {}, ir::IntImm(block.iters[0].var->type, 0)};
    ir::Access point;
    ir::Access each;
    for (const ir::BlockIter& iter : block.iters) {
      marks.shape.push_back(iter.domain.extent);
      point.indices.push_back(ir::Distance(iter.domain.min, iter.var));
      each.indices.push_back(ir::NewVar("i", iter.domain.extent->type));
    }
    point.buffer = each.buffer = ir::NewBuffer(marks);
    block.body = ir::MakeSeq({MakeStmt(ir::Store{point, ir::IntImm(ir::Type::Bool(), 1)}), block.body});
    Stmt check = MakeStmt(ir::Assert{ir::Load(each), "RuntimeError", {}});
    for (size_t i = marks.shape.size(); i-- > 0;) check = Loop(ir::AsVar(each.indices[i]), marks.shape[i], check);
    first.push_back(MakeStmt(ir::AllocBuffer{each.buffer}));
    last.push_back(check);
    return MakeStmt(std::move(block));
  }

  std::vector<Stmt> first;
  std::vector<Stmt> last;
};

Verdict::Status Compare(const ir::Module& program, const Stmt& body) {
  ir::Module checked = program;
  // The assertion keeps the two from being identical, and so from not being run.
  checked.functions[0].body =
      ir::MakeSeq({MakeStmt(ir::Assert{ir::IntImm(ir::Type::Bool(), 1), "RuntimeError", {}}), body});
  return check(program, checked, {.stage = "lowering", .timeout_seconds = 5, .tries_proofs = false, .screens_with = 12})
      .status;
}

}  // namespace

Promises PromisesOf(const ir::Module& program) {
  const Stmt& body = program.functions[0].body;
  CoverageChecks coverage;
  const Stmt marked = coverage.RewriteStmt(body);
  using enum Verdict::Status;
  const Verdict::Status ranges = Compare(program, RangeChecks().RewriteStmt(body));
  return {
      ranges <= kTested, ranges <= kUnknown,
      coverage.first.empty() ||
          Compare(program, ir::MakeSeq({ir::MakeSeq(coverage.first), marked, ir::MakeSeq(coverage.last)})) <= kUnknown};
}

}  // namespace tircheck::fuzz
