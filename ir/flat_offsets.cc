#include "ir/flat_offsets.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ir/error.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"

namespace tircheck::ir {
namespace {

/// The literal that a sum adds to its other terms. It wraps.
uint64_t ConstantTerm(const Expr& expr) {
  const std::vector<Expr>& in = expr->operands;
  if (expr->kind == ExprKind::kAdd) return ConstantTerm(in[0]) + ConstantTerm(in[1]);
  if (expr->kind == ExprKind::kSub) return ConstantTerm(in[0]) - ConstantTerm(in[1]);
  if (expr->kind == ExprKind::kRamp || expr->kind == ExprKind::kBroadcast || expr->kind == ExprKind::kCast)
    return ConstantTerm(in[0]);
  return AsInt(expr).value_or(0);
}

class Evidence final : public Visitor {
 public:
  explicit Evidence(const Function& function) {
    for (const Param& param : function.params) params_.insert(param.buffer);
    VisitStmt(function.body);
  }

  /// No blocks, and accesses only through compact views of rank 1: FlattenBuffer makes one even for a flat parameter.
  bool is_flat = true;
  /// Some parameter has such a view, with the parameter's own offset.
  bool has_parameter_view = false;
  /// Each index seems to have its buffer's offset in it.
  bool indices_hold_offsets = true;
  /// The buffers with an offset that are accessed.
  std::vector<Buffer> suspects;

  void VisitStmt(const Stmt& stmt) override {
    is_flat = is_flat && !stmt->As<Block>();
    if (!is_flat) return;
    if (const auto* bind = stmt->As<Bind>()) bound_[bind->var] = bind->value;
    const auto* decl = stmt->As<DeclBuffer>();
    if (const auto* ref = decl ? decl->data->As<BufferRefNode>() : nullptr; ref && params_.contains(ref->buffer)) {
      const Expr& own = decl->buffer->elem_offset;
      has_parameter_view |=
          own == ref->buffer->elem_offset || (AsInt(own) && AsInt(own) == AsInt(ref->buffer->elem_offset));
    }
    Visitor::VisitStmt(stmt);
  }

  void VisitAccess(const Access& access, AccessUse use) override {
    const Buffer& buffer = access.buffer;
    is_flat = is_flat && access.indices.size() == 1 && buffer->strides.empty() && !params_.contains(buffer);
    if (is_flat && AsInt(buffer->elem_offset) != 0) {
      suspects.push_back(buffer);
      indices_hold_offsets = indices_hold_offsets && Holds(access.indices[0], buffer->elem_offset);
    }
    Visitor::VisitAccess(access, use);
  }

 private:
  bool Holds(const Expr& index, const Expr& offset) const {
    // CommonSubexprElim moves parts of an index into variables.
    std::unordered_set<Expr> vars;
    uint64_t constant = 0;
    for (std::vector<Expr> parts{index}; !parts.empty();) {
      const Expr part = parts.back();
      parts.pop_back();
      constant += ConstantTerm(part);
      ForEachExpr(part, [&](const Expr& expr) {
        if (expr->kind == ExprKind::kVar && vars.insert(expr).second && bound_.contains(expr))
          parts.push_back(bound_.at(expr));
      });
    }
    if (const auto literal = AsInt(offset)) return static_cast<int64_t>(constant) >= *literal;
    return !Contains(offset, [&](const Expr& expr) { return expr->kind == ExprKind::kVar && !vars.contains(expr); });
  }

  std::unordered_set<Buffer> params_;
  std::unordered_map<Expr, Expr> bound_;
};

class OffsetDropper final : public Rewriter {
 public:
  explicit OffsetDropper(const std::vector<Buffer>& buffers) {
    for (const Buffer& buffer : buffers) {
      BufferNode fields = *buffer;
      fields.elem_offset = nullptr;
      dropped_.try_emplace(buffer, NewBuffer(std::move(fields)));
    }
  }

  Stmt RewriteStmt(const Stmt& stmt) override {
    StmtNode::Variant node = stmt->node;
    if (auto* decl = std::get_if<DeclBuffer>(&node)) decl->buffer = Dropped(decl->buffer);
    if (auto* allocation = std::get_if<AllocBuffer>(&node)) allocation->buffer = Dropped(allocation->buffer);
    return Rewriter::RewriteStmt(MakeStmt(std::move(node), stmt->line));
  }

  Expr RewriteExpr(const Expr& expr) override {
    const auto* ref = expr->As<BufferRefNode>();
    if (!ref) return Rewriter::RewriteExpr(expr);
    const Buffer buffer = Current(Dropped(ref->buffer));
    return expr->kind == ExprKind::kBuffer ? BufferArgument(buffer) : BufferData(buffer);
  }

  Access RewriteAccess(const Access& access, AccessUse use) override {
    return Rewriter::RewriteAccess({Dropped(access.buffer), access.indices, access.mask}, use);
  }

 private:
  Buffer Dropped(const Buffer& buffer) const {
    const auto it = dropped_.find(buffer);
    return it == dropped_.end() ? buffer : it->second;
  }

  std::unordered_map<Buffer, Buffer> dropped_;
};

}  // namespace

void DropStaleOffsets(Function& function, bool is_certain) {
  const Evidence evidence(function);
  if (!evidence.is_flat || evidence.suspects.empty()) return;
  const bool is_lowered = function.is_packed() || function.is_kernel();
  const bool seems_flattened = evidence.has_parameter_view && evidence.indices_hold_offsets;
  // Only a back end comes after a lowered function, and that ignores the offset in every release.
  if (is_certain ? is_lowered || seems_flattened : is_lowered && evidence.indices_hold_offsets) {
    function.body = OffsetDropper(evidence.suspects).RewriteStmt(function.body);
    return;
  }
  const bool is_open = is_certain ? evidence.has_parameter_view || evidence.indices_hold_offsets : seems_flattened;
  if (is_open) {
    throw Unsupported("the elem_offset of the flat buffer " + evidence.suspects[0]->name +
                      ", which TVM 0.25 may already have added to its indices");
  }
}

}  // namespace tircheck::ir
