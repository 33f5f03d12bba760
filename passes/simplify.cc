#include "passes/simplify.h"

#include <algorithm>

#include "ir/error.h"
#include "smt/spans.h"
#include "smt/terms/terms.h"

namespace tircheck::passes {
namespace {

using enum ir::ExprKind;
using ir::Expr;
using smt::Wide;

std::optional<Wide> Calculate(ir::ExprKind kind, Wide a, Wide b) {
  if (kind >= kDiv && kind <= kFloorMod && b <= 0) return std::nullopt;
  // clang-format off
  switch (kind) {
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kMod: return a % b;
    case kFloorDiv: return smt::FloorDiv(a, b);
    case kFloorMod: return a - smt::FloorDiv(a, b) * b;
    case kMin: return std::min(a, b);
    case kMax: return std::max(a, b);
    case kCast: return a;
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace

Expr Fold(const Expr& expr) {
  const std::vector<Expr>& in = expr->operands;
  const auto is_literal = [](const Expr& operand) { return operand->type.is_signed() && ir::AsInt(operand); };
  if (in.empty() || !expr->type.is_signed() || !expr->type.is_scalar() || !std::ranges::all_of(in, is_literal))
    return expr;
  const std::optional<Wide> value = Calculate(expr->kind, *ir::AsInt(in[0]), *ir::AsInt(in.back()));
  const bool fits = value && *value >= expr->type.lowest() && *value <= expr->type.highest();
  return fits ? ir::IntImm(expr->type, static_cast<int64_t>(*value)) : expr;
}

Expr Simplify(const Expr& index) {
  if (index->kind > kCast) return index;
  std::vector<Expr> in = index->operands;
  std::ranges::transform(in, in.begin(), Simplify);
  Expr expr = Fold(ir::WithOperands(index, in));
  const bool divides = (expr->kind == kFloorDiv || expr->kind == kFloorMod) && ir::AsInt(in[1]) > 0;
  if (!expr->type.traps() || !expr->type.is_scalar() || (expr->kind > kMul && !divides)) return expr;
  try {
    smt::Spans spans(expr->type);
    if (expr->kind != kFloorMod) return spans.ToExpr(spans.Exact(expr));
    const smt::Polynomial dividend = spans.Exact(in[0]);
    const smt::Polynomial divisor = *ir::AsInt(in[1]);
    return Fold(ir::Binary(kFloorMod, spans.ToExpr(dividend - dividend.WholePart(divisor) * divisor), in[1]));
  } catch (const Unsupported&) {
    return expr;
  }
}

}  // namespace tircheck::passes
