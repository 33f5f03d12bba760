#include "ir/arithmetic.h"

#include <algorithm>
#include <utility>

#include "ir/equal.h"

namespace tircheck::ir {
namespace {

bool Fits(Type type, int64_t value) {
  return value >= type.lowest() && (value <= type.highest() || type == Type::UInt(64));
}

Expr Folded(Type type, int64_t value) { return IntImm(Fits(type, value) ? type : Type::Int(64), value); }

/// A sum of multiples of expressions that are not themselves sums.
struct Terms {
  std::vector<std::pair<Expr, uint64_t>> multiples;
  uint64_t constant = 0;

  void Add(const Expr& expr, uint64_t factor) {
    const std::vector<Expr>& in = expr->operands;
    if (const auto value = AsInt(expr)) {
      constant += factor * *value;
    } else if (expr->kind == ExprKind::kAdd || expr->kind == ExprKind::kSub) {
      Add(in[0], factor);
      Add(in[1], expr->kind == ExprKind::kAdd ? factor : -factor);
    } else if (expr->kind == ExprKind::kMul && AsInt(in[1])) {
      Add(in[0], factor * *AsInt(in[1]));
    } else if (expr->kind == ExprKind::kMul && AsInt(in[0])) {
      Add(in[1], factor * *AsInt(in[0]));
    } else {
      const auto same = std::ranges::find_if(multiples, [&](const auto& term) { return Equal(term.first, expr); });
      if (same == multiples.end()) {
        multiples.emplace_back(expr, factor);
      } else {
        same->second += factor;
      }
    }
  }
};

}  // namespace

Expr Convert(Type type, const Expr& value) {
  if (value->type == type) return value;
  if (value->type.is_scalar() && !type.is_scalar()) return Broadcast(Convert(type.element(), value), type.lanes);
  if (const auto number = AsInt(value); number && !type.is_handle()) {
    const bool above_int64 = *number < 0 && !value->type.is_signed();
    if (!above_int64 && (type.is_float() || Fits(type, *number))) return Constant(type, *number);
  }
  if (const auto* number = value->As<FloatImmNode>(); number && type.is_float()) return FloatImm(type, number->value);
  if (value->type.lanes == type.lanes && value->kind == ExprKind::kBroadcast) {
    return Broadcast(Convert(type.element(), value->operands[0]), type.lanes);
  }
  if (value->type.lanes == type.lanes && value->kind == ExprKind::kRamp && type.is_integer()) {
    return Ramp(Convert(type.element(), value->operands[0]), Convert(type.element(), value->operands[1]), type.lanes);
  }
  return Cast(type, value);
}

Type Promote(Type a, Type b) {
  const auto rank = [](Type type) {
    const int family = type.code == TypeCode::kFloat    ? 4
                       : type.code == TypeCode::kBFloat ? 3
                       : type.is_float()                ? 2
                                                        : static_cast<int>(type.is_integer());
    return std::tuple(family, type.bits, type.code == TypeCode::kUInt);
  };
  return (rank(b) > rank(a) ? b : a).WithLanes(std::max(a.lanes, b.lanes));
}

Expr Combine(ExprKind kind, const Expr& a, const Expr& b) {
  const Type type = Promote(a->type, b->type);
  return Binary(kind, Convert(type, a), Convert(type, b));
}

Expr Sum(const Expr& a, const Expr& b) {
  const Type type = Promote(a->type, b->type);
  const auto x = AsInt(a);
  const auto y = AsInt(b);
  if (int64_t sum = 0; x && y && !__builtin_add_overflow(*x, *y, &sum)) return Folded(type, sum);
  if (x == 0 || y == 0) return Convert(type, x == 0 ? b : a);
  if (a->type.is_scalar() && b->kind == ExprKind::kRamp) {
    return Ramp(Convert(type.element(), Sum(a, b->operands[0])), Convert(type.element(), b->operands[1]), type.lanes);
  }
  return Combine(ExprKind::kAdd, a, b);
}

Expr Product(const Expr& a, const Expr& b) {
  const Type type = Promote(a->type, b->type);
  const auto x = AsInt(a);
  const auto y = AsInt(b);
  if (int64_t product = 0; x && y && !__builtin_mul_overflow(*x, *y, &product)) return Folded(type, product);
  if (x == 0 || y == 0) return Constant(type, 0);
  if (x == 1 || y == 1) return Convert(type, x == 1 ? b : a);
  return Combine(ExprKind::kMul, a, b);
}

Expr Distance(const Expr& start, const Expr& stop) {
  const Type type = Promote(start->type, stop->type);
  if (AsInt(start) == 0) return Convert(type, stop);
  if (stop->kind == ExprKind::kAdd && Equal(stop->operands[0], start)) return stop->operands[1];
  Terms terms;
  terms.Add(stop, 1);
  terms.Add(start, -1);
  const bool cancels = std::ranges::all_of(terms.multiples, [](const auto& term) { return term.second == 0; });
  const auto distance = static_cast<int64_t>(terms.constant);
  return cancels && Fits(type, distance) ? IntImm(type, distance) : Combine(ExprKind::kSub, stop, start);
}

}  // namespace tircheck::ir
