#include "ir/script/operators.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/arithmetic.h"

namespace tircheck::ir::script {
namespace {

using enum ExprKind;
using Wide = __int128;

constexpr auto kSymbols =
    std::to_array<std::string_view>({"+", "-", "*", "/",  "",   "//", "%",  "",  "",   "<<",  ">>",
                                     "&", "|", "^", "==", "!=", "<",  "<=", ">", ">=", "and", "or"});
static_assert(kSymbols.size() == static_cast<size_t>(kOr) + 1);

Value Checked(Wide value, bool overflowed = false) {
  if (overflowed || value > (Wide{1} << 65) || value < -(Wide{1} << 65))
    throw ScriptError("an integer needs more than 64 bits");
  return Value::Int(value);
}

Value OnIntegers(ExprKind kind, Wide a, Wide b) {
  if ((kind == kFloorDiv || kind == kFloorMod) && b == 0) throw ScriptError("division by zero");
  if ((kind == kLShift || kind == kRShift) && (b < 0 || b > 64)) throw ScriptError("a shift count is out of range");
  Wide product = 0;
  switch (kind) {
    case kAdd:
      return Checked(a + b);
    case kSub:
      return Checked(a - b);
    case kMul:
    case kLShift: {
      const bool overflowed = __builtin_mul_overflow(a, kind == kMul ? b : Wide{1} << b, &product);
      return Checked(product, overflowed);
    }
    case kFloorMod:
      return Value::Int((a % b + b) % b);
    case kFloorDiv:
      return Value::Int((a - (a % b + b) % b) / b);
    case kRShift:
      return Value::Int(a >> b);
    case kBitwiseAnd:
      return Value::Int(a & b);
    case kBitwiseOr:
      return Value::Int(a | b);
    default:
      return Value::Int(a ^ b);
  }
}

template <typename Number>
Value Compare(ExprKind kind, Number a, Number b) {
  const std::array results{a == b, a != b, a<b, a <= b, a> b, a >= b};
  return Value::Bool(results[static_cast<size_t>(kind) - static_cast<size_t>(kEQ)]);
}

Value OnNumbers(ExprKind kind, const Value& a, const Value& b) {
  const bool whole = a.kind != Value::Kind::kFloat && b.kind != Value::Kind::kFloat;
  const double x = a.as_real();
  const double y = b.as_real();
  if (kind == kAnd || kind == kOr) return (x != 0) == (kind == kAnd) ? b : a;
  if (IsComparison(kind)) return whole ? Compare(kind, a.integer, b.integer) : Compare(kind, x, y);
  if (whole && kind != kDiv) return OnIntegers(kind, a.integer, b.integer);
  if (kind > kDiv) throw ScriptError("that operator needs integers");
  return Value::Real(kind == kAdd ? x + y : kind == kSub ? x - y : kind == kMul ? x * y : x / y);
}

/// In a comparison, TVM gives a bare number the type of the other side.
Expr Compared(const Value& value, const Value& other) {
  if (!value.is_number()) return value.ToExpr();
  const Type type = other.ToExpr()->type.element();
  return value.kind == Value::Kind::kFloat && !type.is_float() ? value.ToExpr() : value.ToExpr(type);
}

}  // namespace

std::string_view SymbolOf(ExprKind kind) { return kSymbols[static_cast<size_t>(kind)]; }

Value ApplyUnary(std::string_view symbol, const Value& operand) {
  if (symbol == "+") return operand;
  if (operand.is_number()) {
    if (symbol == "not") return Value::Bool(operand.as_real() == 0);
    if (operand.kind == Value::Kind::kFloat) return Value::Real(-operand.real);
    return Value::Int(symbol == "-" ? -operand.integer : ~operand.integer);
  }
  const Expr expr = operand.ToExpr();
  if (symbol == "not") return Value::Of(Not(expr));
  if (symbol == "~") return Value::Of(Operation(kBitwiseNot, expr->type, {expr}));
  if (const auto* literal = expr->As<FloatImmNode>()) return Value::Of(FloatImm(expr->type, -literal->value));
  return Value::Of(Binary(kMul, expr, Value::Int(-1).ToExpr(expr->type)));
}

Value ApplyBinary(std::string_view symbol, const Value& a, const Value& b) {
  if (symbol == "**") {
    if (!a.is_number() || !b.is_number()) throw ScriptError("TVM has no ** on expressions: use T.pow");
    if (a.kind == Value::Kind::kFloat || b.kind == Value::Kind::kFloat || b.integer < 0 || b.integer > 64) {
      return Value::Real(std::pow(a.as_real(), b.as_real()));
    }
    Value power = Value::Int(1);
    for (int i = 0; i < b.integer; ++i) power = OnIntegers(kMul, power.integer, a.integer);
    return power;
  }
  const auto* found = std::ranges::find(kSymbols, symbol);
  if (symbol.empty() || found == kSymbols.end()) throw ScriptError("unexpected operator " + std::string(symbol) + "=");
  const auto kind = static_cast<ExprKind>(found - kSymbols.begin());
  if (a.is_number() && b.is_number()) return OnNumbers(kind, a, b);
  if (IsComparison(kind)) return Value::Of(Combine(kind, Compared(a, b), Compared(b, a)));
  return Value::Of(Combine(kind, a.ToExpr(), b.ToExpr()));
}

Expr Choose(bool lazy, const Value& condition, const Value& a, const Value& b) {
  const Type type = Promote(a.ToExpr()->type, b.ToExpr()->type);
  std::vector<Expr> operands{condition.ToExpr(), a.ToExpr(type), b.ToExpr(type)};
  return lazy ? Call(type, Builtin::kIfThenElse, std::move(operands)) : Operation(kSelect, type, std::move(operands));
}

}  // namespace tircheck::ir::script
