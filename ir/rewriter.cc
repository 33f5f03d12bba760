#include "ir/rewriter.h"

namespace tircheck::ir {
namespace {

/// Rewrites the fields of a copy of a statement, in the order in which they are evaluated.
struct Fields {
  Rewriter& rewriter;

  void Edit(Expr& expr) const {
    if (expr) expr = rewriter.RewriteExpr(expr);
  }
  void Edit(Stmt& stmt) const {
    if (stmt) stmt = rewriter.RewriteStmt(stmt);
  }
  void Edit(Buffer& buffer) const { buffer = rewriter.RewriteBufferDefinition(buffer); }
  void Edit(Region& region) const { region = rewriter.RewriteRegion(region); }
  void Edit(Range& range) const { All(range.min, range.extent); }
  void Edit(BlockIter& iter) const { All(iter.value, iter.domain); }
  void Edit(MatchBuffer& match) const { All(match.source, match.buffer); }
  void Edit(Annotation& annotation) const { annotation = rewriter.RewriteAnnotation(annotation); }
  void Edit(NamedAnnotation& entry) const { Edit(entry.second); }
  template <typename Item>
  void Edit(std::vector<Item>& items) const {
    for (Item& item : items) Edit(item);
  }
  template <typename Item>
  void Edit(std::optional<Item>& item) const {
    if (item) Edit(*item);
  }
  template <typename... Parts>
  void All(Parts&... parts) const {
    (Edit(parts), ...);
  }

  void operator()(Bind& s) const { All(s.value); }
  void operator()(AllocBuffer& s) const { All(s.buffer, s.annotations); }
  void operator()(DeclBuffer& s) const { All(s.data, s.buffer); }
  void operator()(Store& s) const {
    All(s.value);
    s.access = rewriter.RewriteAccess(s.access, AccessUse::kStore);
  }
  void operator()(Seq& s) const { All(s.stmts); }
  void operator()(Evaluate& s) const { All(s.value); }
  void operator()(IfThenElse& s) const { All(s.condition, s.then_case, s.else_case); }
  void operator()(For& s) const { All(s.min, s.extent, s.step, s.annotations, s.body); }
  void operator()(While& s) const { All(s.condition, s.body); }
  void operator()(Assert& s) const { All(s.condition); }
  void operator()(Attr& s) const {
    if (s.reducer) {
      Reducer reducer = *s.reducer;
      All(reducer.identity, reducer.result);
      s.reducer = std::make_shared<const Reducer>(std::move(reducer));
    }
    All(s.node, s.value, s.body);
  }
  void operator()(Return& s) const { All(s.value); }
  void operator()(Break& /*s*/) const {}
  void operator()(Continue& /*s*/) const {}
  void operator()(Block& s) const {
    All(s.predicate, s.iters, s.allocations, s.matches, s.reads, s.writes, s.annotations, s.init, s.body);
  }
};

class Substitution : public Rewriter {
 public:
  explicit Substitution(const std::unordered_map<Var, Expr>& values) : values_(values) {}
  Expr RewriteExpr(const Expr& expr) override {
    const auto it = values_.find(AsVar(expr));
    return it == values_.end() ? Rewriter::RewriteExpr(expr) : it->second;
  }

 private:
  const std::unordered_map<Var, Expr>& values_;
};

}  // namespace

Expr Rewriter::RewriteExpr(const Expr& expr) {
  if (const auto* node = expr->As<AccessNode>()) {
    Access access = RewriteAccess(node->access, node->use());
    const Access& old = node->access;
    if (access.buffer == old.buffer && access.indices == old.indices && access.mask == old.mask) return expr;
    return expr->kind == ExprKind::kLoad ? Load(std::move(access)) : AddressOf(std::move(access));
  }
  if (const auto* node = expr->As<BufferRefNode>()) {
    Buffer buffer = Current(node->buffer);
    if (buffer == node->buffer) return expr;
    return expr->kind == ExprKind::kBuffer ? BufferArgument(std::move(buffer)) : BufferData(std::move(buffer));
  }
  std::vector<Expr> operands = expr->operands;
  // A Let's first operand is a definition, not a use.
  for (size_t i = expr->kind == ExprKind::kLet ? 1 : 0; i < operands.size(); ++i)
    operands[i] = RewriteExpr(operands[i]);
  return WithOperands(expr, std::move(operands));
}

Stmt Rewriter::RewriteStmt(const Stmt& stmt) {
  StmtNode::Variant node = stmt->node;
  std::visit(Fields{*this}, node);
  if (const auto* seq = std::get_if<Seq>(&node)) return MakeSeq(seq->stmts);
  return MakeStmt(std::move(node), stmt->line);
}

Access Rewriter::RewriteAccess(const Access& access, AccessUse /*use*/) {
  Access result{Current(access.buffer), access.indices, access.mask};
  Fields{*this}.All(result.indices, result.mask);
  return result;
}

Region Rewriter::RewriteRegion(const Region& region) {
  Region result{Current(region.buffer), region.ranges};
  Fields{*this}.All(result.ranges);
  return result;
}

Buffer Rewriter::RewriteBufferDefinition(const Buffer& buffer) {
  BufferNode fields = *buffer;
  Fields{*this}.All(fields.shape, fields.strides, fields.elem_offset);
  if (LayoutOf(fields) == LayoutOf(*buffer)) return replaced_[buffer] = buffer;
  return replaced_[buffer] = NewBuffer(std::move(fields));
}

Buffer Rewriter::Current(const Buffer& buffer) const {
  const auto it = replaced_.find(buffer);
  return it == replaced_.end() ? buffer : it->second;
}

Annotation Rewriter::RewriteAnnotation(Annotation annotation) {
  Fields{*this}.All(annotation.value, annotation.items);
  return annotation;
}

Expr Substitute(const Expr& expr, const std::unordered_map<Var, Expr>& values) {
  return Substitution(values).RewriteExpr(expr);
}

Stmt Substitute(const Stmt& stmt, const std::unordered_map<Var, Expr>& values) {
  return Substitution(values).RewriteStmt(stmt);
}

}  // namespace tircheck::ir
