// A rewriter that knows what holds where it stands: loop ranges, guards, bindings and the parameters' promises.
#pragma once

#include "ir/module.h"
#include "ir/rewriter.h"
#include "smt/solver.h"

namespace tircheck::passes {

class GuardedRewriter : public ir::Rewriter {
 public:
  ir::Function RewriteFunction(ir::Function function);
  ir::Stmt RewriteStmt(const ir::Stmt& stmt) override;

 protected:
  /// Called once a block's predicate and axes are known. It rewrites everything else in the block.
  virtual ir::Block RewriteBlock(ir::Block block);

  bool CanProve(const ir::Expr& condition) { return solver_.ProvesIfDefined(condition); }
  bool CanProveEqual(const ir::Expr& a, const ir::Expr& b);
  /// Whether something that encloses this place defines the variable.
  bool IsDefined(const ir::Var& var) const;
  [[noreturn]] void Refuse(const std::string& cause) const;

 private:
  /// Facts that read memory are dropped: a store could undo them.
  void Assume(const ir::Expr& condition);
  void Define(const ir::Var& var, const ir::Expr& value);
  ir::Stmt RewriteBody(const ir::Stmt& body, const ir::Expr& condition = nullptr);
  ir::StmtNode::Variant Rewrite(ir::For loop);
  ir::StmtNode::Variant Rewrite(ir::Block block);

  smt::Solver solver_{smt::Solver::Overflow::kIgnored};
  std::vector<ir::Var> defined_;
  int line_ = 0;
};

}  // namespace tircheck::passes
