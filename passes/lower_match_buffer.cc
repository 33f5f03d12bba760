// Accesses to a view go to its root buffer, and the variables in its layout are replaced by the region's values.
//
// It refuses what TVM's pass refuses. It differs where that one is wrong: a variable that is already defined is
// checked and never replaced, a replacement ends with its block, and the starts of a region are themselves rewritten.
#include <fmt/core.h>

#include <unordered_set>

#include "ir/arithmetic.h"
#include "ir/print.h"
#include "ir/scope.h"
#include "ir/visitor.h"
#include "passes/buffer_math.h"
#include "passes/guarded_rewriter.h"
#include "passes/passes.h"

namespace tircheck::passes {
namespace {

using ir::Expr;

/// The buffers that some code may change, directly or through a pointer.
class Changed : public ir::Visitor {
 public:
  void VisitAccess(const ir::Access& access, ir::AccessUse use) override {
    if (use != ir::AccessUse::kLoad) buffers.insert(access.buffer);
    Visitor::VisitAccess(access, use);
  }
  void VisitExpr(const Expr& expr) override {
    if (const auto* ref = expr->As<ir::BufferRefNode>()) buffers.insert(ref->buffer);
    Visitor::VisitExpr(expr);
  }

  std::unordered_set<ir::Buffer> buffers;
};

class Lowering : public GuardedRewriter {
 public:
  Expr RewriteExpr(const Expr& expr) override {
    if (const Expr* value = values_.Find(expr.get())) return *value;
    const auto* ref = expr->As<ir::BufferRefNode>();
    const ir::MatchBuffer* match = ref ? matches_.Find(ref->buffer.get()) : nullptr;
    if (!match) return Rewriter::RewriteExpr(expr);
    if (expr->kind == ir::ExprKind::kBuffer)
      Refuse(fmt::format("the view {} is passed whole; pass a pointer to it", ref->buffer->name));
    return ir::BufferData(match->source.buffer);
  }

  ir::Access RewriteAccess(const ir::Access& access, ir::AccessUse use) override {
    const ir::Access inner = Rewriter::RewriteAccess(access, use);
    const ir::MatchBuffer* match = matches_.Find(access.buffer.get());
    return match ? ir::Access{match->source.buffer, ConvertIndices(*match, inner.indices), inner.mask} : inner;
  }

  ir::Region RewriteRegion(const ir::Region& region) override {
    const ir::Region inner = Rewriter::RewriteRegion(region);
    const ir::MatchBuffer* match = matches_.Find(region.buffer.get());
    if (match && inner.ranges.size() != region.buffer->shape.size())
      Refuse(fmt::format("the region {} has the wrong rank", ToString(region)));
    return match ? ConvertRegion(*match, inner.ranges) : inner;
  }

  ir::Annotation RewriteAnnotation(ir::Annotation annotation) override {
    const auto* ref = annotation.value ? annotation.value->As<ir::BufferRefNode>() : nullptr;
    const ir::MatchBuffer* match = ref ? matches_.Find(ref->buffer.get()) : nullptr;
    if (match && ref->kind == ir::ExprKind::kBuffer) annotation.value = ir::BufferArgument(match->source.buffer);
    return Rewriter::RewriteAnnotation(std::move(annotation));
  }

 private:
  ir::Block RewriteBlock(ir::Block block) override {
    const decltype(matches_)::Scope match_scope(matches_);
    const decltype(values_)::Scope value_scope(values_);
    std::vector<ir::Buffer> allocations = std::exchange(block.allocations, {});
    for (ir::Buffer& buffer : allocations) buffer = RewriteBufferDefinition(buffer);
    std::vector<ir::MatchBuffer> lowered = std::exchange(block.matches, {});
    for (ir::MatchBuffer& match : lowered) {
      match.source = RewriteRegion(match.source);
      Bind(*match.buffer, match.source);
      matches_.Define(match.buffer.get(), match);
    }
    block = GuardedRewriter::RewriteBlock(std::move(block));
    block.allocations = std::move(allocations);
    for (const ir::MatchBuffer& match : lowered) RequireSteady(match, block);
    return block;
  }

  void Bind(const ir::BufferNode& view, const ir::Region& region) {
    const ir::BufferNode& root = *region.buffer;
    if (view.scope != root.scope) {
      Refuse(fmt::format("scope mismatch: {} is {} but is matched to {}, which is {}", view.name, view.scope, root.name,
                         root.scope));
    }
    const Expr offset = ViewOffset(region, view.elem_offset->type);
    if (ir::AsInt(view.elem_offset) == 0 &&
        (ir::AsInt(root.elem_offset) != 0 || !CanProveEqual(view.elem_offset, offset))) {
      Refuse(fmt::format("{} has no elem_offset, but its region starts at the offset {}; give it an offset_factor",
                         view.name, ToString(offset)));
    }
    BindValue(view.elem_offset, offset, "the elem_offset of " + view.name);
    if (view.offset_factor > 1 &&
        !CanProveEqual(ir::Combine(ir::ExprKind::kFloorMod, offset, ir::Constant(offset->type, view.offset_factor)),
                       ir::Constant(offset->type, 0))) {
      Refuse(fmt::format("the offset {} of {} does not meet its offset_factor of {}", ToString(offset), view.name,
                         view.offset_factor));
    }
    const size_t dropped = region.ranges.size() - view.shape.size();
    for (size_t i = view.strides.size(); i-- > 0;) {
      BindValue(view.strides[i], ViewStrides(region, view.shape.size(), view.strides[i]->type)[i],
                fmt::format("stride {} of {}", i, view.name));
    }
    for (size_t i = 0; i < region.ranges.size(); ++i) {
      const Expr& extent = region.ranges[i].extent;
      BindValue(i < dropped ? ir::Constant(extent->type, 1) : view.shape[i - dropped], extent,
                i < dropped ? fmt::format("the extent of an axis that {} drops", view.name)
                            : fmt::format("extent {} of {}", i - dropped, view.name));
    }
  }

  void BindValue(const Expr& declared, const Expr& actual, const std::string& role) {
    const ir::Var var = ir::AsVar(declared);
    if (var && !IsDefined(var) && !values_.Find(var.get()))
      return values_.Define(var.get(), ir::Convert(var->type, actual));
    if (const Expr claimed = RewriteExpr(declared); !CanProveEqual(claimed, actual)) {
      Refuse(fmt::format("a binding does not hold: {} is {}, but the region's is {}", role, ToString(claimed),
                         ToString(actual)));
    }
  }

  /// A region is found on entry, but its bounds are now evaluated at each access.
  void RequireSteady(const ir::MatchBuffer& match, const ir::Block& block) const {
    Changed changed;
    for (const ir::Stmt& part : {block.init, block.body}) {
      if (part) changed.VisitStmt(part);
    }
    const auto is_unsteady = [&](const Expr& expr) {
      return expr->kind == ir::ExprKind::kLoad && changed.buffers.contains(expr->As<ir::AccessNode>()->access.buffer);
    };
    for (const ir::Range& range : match.source.ranges) {
      for (const Expr& bound : {range.min, range.extent}) {
        if (!ir::Contains(bound, is_unsteady) && !ir::HasEffects(bound)) continue;
        Refuse(fmt::format("the region of {} depends on {}, which may change inside the block", match.buffer->name,
                           ToString(bound)));
      }
    }
  }

  /// Each view, with its region of a buffer that is not a view.
  ir::ScopedMap<const ir::BufferNode*, ir::MatchBuffer> matches_;
  ir::ScopedMap<const ir::ExprNode*, Expr> values_;
};

}  // namespace

ir::Function LowerMatchBuffer(const ir::Function& function) { return Lowering().RewriteFunction(function); }

}  // namespace tircheck::passes
