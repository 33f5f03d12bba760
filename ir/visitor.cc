#include "ir/visitor.h"

namespace tircheck::ir {
namespace {

struct Children {
  Visitor& visitor;

  void Visit(const Expr& expr) const {
    if (expr) visitor.VisitExpr(expr);
  }
  void Visit(const Stmt& stmt) const {
    if (stmt) visitor.VisitStmt(stmt);
  }
  template <typename... Parts>
  void All(const Parts&... parts) const {
    (Visit(parts), ...);
  }

  void operator()(const Bind& s) const { All(s.value); }
  void operator()(const AllocBuffer& s) const { visitor.VisitBufferDefinition(s.buffer); }
  void operator()(const DeclBuffer& s) const {
    All(s.data);
    visitor.VisitBufferDefinition(s.buffer);
  }
  void operator()(const Store& s) const {
    All(s.value);
    visitor.VisitAccess(s.access, AccessUse::kStore);
  }
  void operator()(const Seq& s) const {
    for (const Stmt& stmt : s.stmts) All(stmt);
  }
  void operator()(const Evaluate& s) const { All(s.value); }
  void operator()(const IfThenElse& s) const { All(s.condition, s.then_case, s.else_case); }
  void operator()(const For& s) const { All(s.min, s.extent, s.step, s.body); }
  void operator()(const While& s) const { All(s.condition, s.body); }
  void operator()(const Assert& s) const { All(s.condition); }
  void operator()(const Attr& s) const {
    if (s.role != AttrRole::kHint) All(s.value);
    for (size_t i = 0; s.reducer && i < s.reducer->result.size(); ++i)
      All(s.reducer->identity[i], s.reducer->result[i]);
    All(s.body);
  }
  void operator()(const Return& s) const { All(s.value); }
  void operator()(const Break& /*s*/) const {}
  void operator()(const Continue& /*s*/) const {}
  void operator()(const Block& s) const {
    All(s.predicate);
    for (const BlockIter& iter : s.iters) All(iter.value, iter.domain.min);
    for (const Buffer& buffer : s.allocations) visitor.VisitBufferDefinition(buffer);
    for (const MatchBuffer& match : s.matches) {
      for (const Range& range : match.source.ranges) All(range.min, range.extent);
      visitor.VisitBufferDefinition(match.buffer);
    }
    All(s.init, s.body);
  }
};

class ExprWalk : public Visitor {
 public:
  explicit ExprWalk(const std::function<void(const Expr&)>& visit) : visit_(visit) {}
  void VisitExpr(const Expr& expr) override {
    visit_(expr);
    Visitor::VisitExpr(expr);
  }

 private:
  const std::function<void(const Expr&)>& visit_;
};

class StmtWalk : public Visitor {
 public:
  explicit StmtWalk(const std::function<void(const Stmt&)>& visit) : visit_(visit) {}
  void VisitExpr(const Expr& /*expr*/) override {}
  void VisitStmt(const Stmt& stmt) override {
    visit_(stmt);
    Visitor::VisitStmt(stmt);
  }

 private:
  const std::function<void(const Stmt&)>& visit_;
};

}  // namespace

void Visitor::VisitExpr(const Expr& expr) {
  if (const auto* node = expr->As<AccessNode>()) VisitAccess(node->access, node->use());
  for (const Expr& operand : expr->operands) VisitExpr(operand);
}

void Visitor::VisitStmt(const Stmt& stmt) { std::visit(Children{*this}, stmt->node); }

void Visitor::VisitAccess(const Access& access, AccessUse /*use*/) {
  for (const Expr& index : access.indices) VisitExpr(index);
  if (access.mask) VisitExpr(access.mask);
}

void Visitor::VisitBufferDefinition(const Buffer& buffer) {
  for (const Expr& expr : LayoutOf(*buffer)) VisitExpr(expr);
}

void ForEachExpr(const Expr& root, const std::function<void(const Expr&)>& visit) { ExprWalk(visit).VisitExpr(root); }

void ForEachExpr(const Stmt& root, const std::function<void(const Expr&)>& visit) { ExprWalk(visit).VisitStmt(root); }

void ForEachStmt(const Stmt& root, const std::function<void(const Stmt&)>& visit) { StmtWalk(visit).VisitStmt(root); }

bool Contains(const Expr& root, const std::function<bool(const Expr&)>& test) {
  bool found = false;
  ForEachExpr(root, [&](const Expr& expr) { found = found || test(expr); });
  return found;
}

bool HasEffects(const Expr& expr) {
  return Contains(expr, [](const Expr& part) {
    const auto* call = part->As<CallNode>();
    return call && InfoOf(call->builtin).has_effects;
  });
}

}  // namespace tircheck::ir
