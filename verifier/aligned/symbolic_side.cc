#include "verifier/aligned/symbolic_side.h"

#include <fmt/core.h>

#include "ir/visitor.h"
#include "smt/solver.h"

namespace tircheck::verifier {
namespace {

using enum ir::ExprKind;
using ir::Binary;
using ir::Builtin;
using ir::Expr;

int64_t ElementBytes(ir::Type type) { return int64_t{type.lanes} * type.element_bytes(); }

}  // namespace

Expr Unbounded(const Expr& value) { return value->type == smt::kUnbounded ? value : ir::Cast(smt::kUnbounded, value); }
Expr Unbounded(int64_t value) { return ir::IntImm(smt::kUnbounded, value); }

bool SymbolicSide::IsIndex(const Expr& expr) const {
  return !ir::Contains(expr, [&](const Expr& part) {
    if (part->type.is_float() || part->type.is_void()) return true;
    if (const Definition* definition = definitions.Find(part.get())) return !definition->symbol;
    if (part->kind == kCall) return !ir::AsCall(part, Builtin::kIfThenElse) && !ir::AsCall(part, Builtin::kLikely);
    return part->kind > kBroadcast && part->kind != kIntImm && part->kind != kVar && part->kind != kBufferData;
  });
}

Expr SymbolicSide::Element(const SymbolicView& view, const std::vector<Expr>& lowered_indices) {
  Expr element = view.offset;
  for (size_t i = 0; i < lowered_indices.size(); ++i)
    element = Binary(kAdd, element, Binary(kMul, Unbounded(lowered_indices[i]), view.strides[i]));
  return element;
}

Expr SymbolicSide::Address(const ir::Access& access, int index_lane) const {
  std::vector<Expr> indices;
  for (const Expr& index : access.indices) indices.push_back(Lower(index, index_lane));
  const SymbolicView& view = ViewOf(access.buffer);
  return Binary(kAdd, view.pointer,
                Binary(kMul, Element(view, indices), Unbounded(ElementBytes(access.buffer->dtype))));
}

SymbolicView SymbolicSide::Lay(const ir::BufferNode& buffer, const Expr& pointer) const {
  SymbolicView view{pointer, Unbounded(Lower(buffer.elem_offset)),
                    std::vector<Expr>(buffer.shape.size(), Unbounded(1))};
  for (size_t i = 0; i < buffer.strides.size(); ++i) view.strides[i] = Unbounded(Lower(buffer.strides[i]));
  for (size_t i = buffer.strides.empty() ? buffer.shape.size() : 0; i > 1; --i) {
    view.strides[i - 2] = Binary(kMul, view.strides[i - 1], Unbounded(Lower(buffer.shape[i - 1])));
  }
  return view;
}

std::vector<Expr> SymbolicSide::LowerOperands(const Expr& expr, int lane) const {
  std::vector<Expr> operands;
  for (const Expr& operand : expr->operands) {
    if (!operand->type.is_scalar() && operand->type.lanes != expr->type.lanes) throw NoProof{};
    operands.push_back(Lower(operand, lane));
  }
  return operands;
}

Expr SymbolicSide::LowerCall(const Expr& expr, int lane) const {
  const Builtin builtin = expr->As<ir::CallNode>()->builtin;
  const std::vector<Expr>& in = expr->operands;
  if (builtin == Builtin::kAccessPtr) {
    return Binary(kAdd, Lower(in[1]), Binary(kMul, Unbounded(Lower(in[2])), Unbounded(ElementBytes(in[0]->type))));
  }
  if (builtin == Builtin::kHandleAddByteOffset || builtin == Builtin::kPtrByteOffset)
    return Binary(kAdd, Lower(in[0]), Unbounded(Lower(in[1])));
  if (expr->type.is_handle() || builtin > Builtin::kLikely) throw NoProof{};
  return ir::Call(expr->type.element(), builtin, LowerOperands(expr, lane));
}

Expr SymbolicSide::Lower(const Expr& expr, int lane) const {
  const ir::Type type = expr->type.is_handle() ? smt::kUnbounded : expr->type.element();
  if (expr->type.is_scalar()) lane = 0;
  // Poison in the side that is not chosen is harmless, which being defined cannot express.
  const bool chooses = expr->kind == kSelect || expr->kind == kAnd || expr->kind == kOr;
  if (chooses && !IsIndex(expr)) throw NoProof{};
  switch (expr->kind) {
    case kIntImm:
    case kFloatImm:
      return expr;
    case kVar: {
      const Definition* definition = definitions.Find(expr.get());
      if (!definition) return free_symbol_(*expr->As<ir::VarNode>());
      return definition->symbol ? definition->symbol : smt::Opaque(type, definition->data, {Unbounded(lane)});
    }
    case kBufferData:
      return ViewOf(expr->As<ir::BufferRefNode>()->buffer).pointer;
    case kAddressOf:
      return Address(expr->As<ir::AccessNode>()->access, 0);
    case kLoad: {
      const ir::Access& access = expr->As<ir::AccessNode>()->access;
      if (access.mask) throw NoProof{};
      const int lanes = access.buffer->dtype.lanes;
      return smt::Opaque(type, ViewOf(access.buffer).is_frozen ? "memory" : fmt::format("memory {}", epoch_),
                         {Address(access, lane / lanes), Unbounded(lane % lanes)});
    }
    case kBroadcast:
      return Lower(expr->operands[0]);
    case kRamp:
      return Binary(kAdd, Lower(expr->operands[0]),
                    Binary(kMul, ir::Cast(type, Unbounded(lane)), Lower(expr->operands[1])));
    case kCall:
      return LowerCall(expr, lane);
    default:
      if (expr->kind > kSelect) throw NoProof{};
      return ir::Operation(expr->kind, type, LowerOperands(expr, lane));
  }
}

}  // namespace tircheck::verifier
