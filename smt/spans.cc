#include "smt/spans.h"

#include <algorithm>
#include <bit>

#include "ir/equal.h"
#include "ir/error.h"

namespace tircheck::smt {
namespace {

using enum ir::ExprKind;

int64_t Floor(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

bool IsNegative(const Polynomial& value) { return value.AsConstant().value_or(0) < 0; }

/// Whether it is at least 0 when every atom is at least 1.
bool LooksNonNegative(const Polynomial& value) {
  __int128 least = 0;
  for (const auto& [monomial, coefficient] : value.terms()) {
    if (coefficient < 0 && !monomial.empty()) return false;
    least += coefficient;
  }
  return least >= 0;
}

}  // namespace

ir::Expr Spans::ToExpr(const Polynomial& value) const {
  for (const auto& [monomial, coefficient] : value.terms()) {
    if (coefficient < -type_.highest() || coefficient > type_.highest()) throw Unsupported("so large a number");
  }
  return value.ToExpr(type_, atoms_);
}

Polynomial Spans::Atom(const ir::Expr& value) {
  const ir::Expr expr = value->type == type_ ? value : ir::Cast(type_, value);
  const auto found = std::ranges::find_if(atoms_, [&](const ir::Expr& atom) { return ir::Equal(atom, expr); });
  const auto number = static_cast<int>(found - atoms_.begin());
  if (found == atoms_.end()) atoms_.push_back(expr);
  return Polynomial::Of({number});
}

Polynomial Spans::Exact(const ir::Expr& expr) {
  if (const auto value = ir::AsInt(expr)) return *value;
  if (expr->kind > kMul && expr->kind != kFloorDiv) return Atom(expr);
  const Polynomial a = Exact(expr->operands[0]);
  const Polynomial b = Exact(expr->operands[1]);
  if (expr->kind != kFloorDiv) return expr->kind == kAdd ? a + b : expr->kind == kSub ? a - b : a * b;
  return b.AsConstant() > 0 ? Apply(kFloorDiv, a, b) : Atom(expr);
}

Polynomial Spans::Apply(ir::ExprKind kind, const Polynomial& a, const Polynomial& b) {
  if (kind == kMin || kind == kMax) {
    if (LooksNonNegative(a - b)) return kind == kMax ? a : b;
    if (LooksNonNegative(b - a)) return kind == kMax ? b : a;
  }
  if (kind != kFloorDiv) return Atom(ir::Binary(kind, ToExpr(a), ToExpr(b)));
  const Polynomial whole = a.WholePart(b);
  const Polynomial rest = a - whole * b;
  const auto small = rest.AsConstant();
  const int64_t divisor = b.AsConstant().value_or(0);
  if (small && divisor != 0) return whole + Floor(*small, divisor);
  if (small && (*small == 0 || *small == -1)) return whole + *small;
  return whole + Atom(ir::Binary(kFloorDiv, ToExpr(rest), ToExpr(b)));
}

Polynomial Spans::Tidy(Polynomial value) {
  const auto count = static_cast<int>(atoms_.size());
  // Two rounds, since one change can open the way for another.
  for (int step = 0; step < 2 * count; ++step) {
    const int number = step % count;
    const ir::Expr atom = atoms_[number];
    if (atom->kind != kFloorDiv) continue;
    const Polynomial quotient = Polynomial::Of({number});
    const Polynomial numerator = Exact(atom->operands[0]);
    const Polynomial factor = value.WholePart(quotient);
    if (factor == 0) continue;
    const Polynomial rounded_up =
        Atom(ir::Binary(kFloorDiv, ToExpr(numerator + Exact(atom->operands[1])), atom->operands[1]));
    const Polynomial other = value + factor * (rounded_up - 1 - quotient);
    if (other.terms().size() < value.terms().size()) value = other;
  }
  return value;
}

Spans::Span Spans::OfBits(ir::ExprKind kind, const Span& a, const Span& b) {
  const auto is_narrow = [](const Span& span) { return span.low.AsConstant() >= 0 && span.high.AsConstant() >= 0; };
  const bool b_is_narrower = is_narrow(b) && (!is_narrow(a) || b.high.AsConstant() < a.high.AsConstant());
  const Span& narrow = b_is_narrower ? b : a;
  const Span& wide = b_is_narrower ? a : b;
  if (kind == kBitwiseAnd) return {0, LooksNonNegative(narrow.low) ? narrow.high : wide.high};
  const auto most = static_cast<uint64_t>(narrow.high.AsConstant().value_or(-1));
  if (!is_narrow(narrow) || most >> 62 != 0) return {0, a.high + b.high};
  // Only the low bits change.
  const Polynomial block = int64_t{1} << std::bit_width(most);
  return {Apply(kFloorDiv, wide.low, block) * block, (Apply(kFloorDiv, wide.high, block) + 1) * block - 1};
}

Spans::Span Spans::Of(const ir::Expr& expr) {
  const auto exactly = [](const Polynomial& value) { return Span{value, value}; };
  const std::vector<ir::Expr>& in = expr->operands;
  if (const auto value = ir::AsInt(expr)) return exactly(*value);
  if (const ir::Var var = ir::AsVar(expr)) return bound_.contains(var) ? bound_.at(var) : exactly(Atom(expr));
  if (expr->type.is_bool()) return {0, 1};
  if (expr->kind == kCast) return Of(in[0]);
  const Span b = Of(in.back());
  if (expr->kind == kBitwiseNot) return {Polynomial(-1) - b.high, Polynomial(-1) - b.low};
  const Span a = Of(in[in.size() - 2]);
  const auto hull = [&](const Span& x, const Span& y) {
    return Span{Apply(kMin, x.low, y.low), Apply(kMax, x.high, y.high)};
  };
  const auto scaled = [](const Span& x, const Span& y) {
    return IsNegative(y.high) ? Span{x.high * y.low, x.low * y.high} : Span{x.low * y.low, x.high * y.high};
  };
  const auto divided = [&](const Polynomial& low, const Polynomial& high) {
    if (IsNegative(high)) return Span{Apply(kFloorDiv, a.high, high), Apply(kFloorDiv, a.low, low)};
    return Span{Apply(kFloorDiv, a.low, high), Apply(kFloorDiv, a.high, low == 0 ? 1 : low)};
  };
  const auto power = [](const Polynomial& count) {
    const int64_t bits = count.AsConstant().value_or(-1);
    if (bits < 0 || bits > 62) throw Unsupported("a shift by so wide a count");
    return Polynomial(int64_t{1} << bits);
  };
  switch (expr->kind) {
    case kAdd:
      return {a.low + b.low, a.high + b.high};
    case kSub:
      return {a.low - b.high, a.high - b.low};
    case kMul:
      return IsNegative(a.high) ? scaled(b, a) : scaled(a, b);
    case kLShift:
      return scaled(a, {power(b.low), power(b.high)});
    case kRShift:
      return divided(power(b.low), power(b.high));
    case kDiv:
    case kFloorDiv:
      return divided(b.low, b.high);
    case kMod:
    case kFloorMod:
      if (a.low == a.high && b.low == b.high) return exactly(a.low - Apply(kFloorDiv, a.low, b.low) * b.low);
      return IsNegative(b.high) ? Span{b.low + 1, 0} : Span{0, b.high - 1};
    case kMin:
    case kMax:
      return {Apply(expr->kind, a.low, b.low), Apply(expr->kind, a.high, b.high)};
    case kBitwiseAnd:
    case kBitwiseOr:
    case kBitwiseXor:
      return OfBits(expr->kind, a, b);
    default:
      return hull(a, b);
  }
}

}  // namespace tircheck::smt
