// The meaning of each binary operation on integers, bools and pointers. Indices and data both use it.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "interpreter/word.h"
#include "ir/expr.h"

namespace tircheck::interpreter {

template <ir::ExprKind kKind, typename Number>
constexpr bool Compare(Number a, Number b) {
  using enum ir::ExprKind;
  if constexpr (kKind == kEQ) return a == b;
  if constexpr (kKind == kNE) return a != b;
  if constexpr (kKind == kLT) return a < b;
  if constexpr (kKind == kLE) return a <= b;
  if constexpr (kKind == kGT) return a > b;
  return a >= b;
}

template <ir::ExprKind kKind>
inline bool Divide(ir::Type type, Word a, Word b, Word& result) {
  using enum ir::ExprKind;
  constexpr bool kQuotient = kKind == kDiv || kKind == kFloorDiv;
  if (b == 0 || (type.is_signed() && b == -1 && a == type.lowest() && type.traps())) return false;
  if (!type.is_signed() || (a | b) >= 0) {
    const auto x = static_cast<uint64_t>(a);
    const auto y = static_cast<uint64_t>(b);
    result = static_cast<Word>(kQuotient ? x / y : x % y);
    return true;
  }
  const bool rounds_down = (kKind == kFloorDiv || kKind == kFloorMod) && a % b != 0 && (a < 0) != (b < 0);
  result = kQuotient ? Wrap(type, a / b - (rounds_down ? 1 : 0)) : a % b + (rounds_down ? b : 0);
  return true;
}

/// False where the result is undefined: overflow in int32 or int64, division by zero, or a shift count out of range.
template <ir::ExprKind kKind>
inline bool IntegerOp(ir::Type type, Word a, Word b, Word& result) {
  using enum ir::ExprKind;
  // Only a uint64 can look negative without being so.
  const Word flip = type.is_signed() ? 0 : INT64_MIN;
  if constexpr (kKind <= kMul) {
    Word exact = 0;
    const bool overflowed = kKind == kAdd   ? __builtin_add_overflow(a, b, &exact)
                            : kKind == kSub ? __builtin_sub_overflow(a, b, &exact)
                                            : __builtin_mul_overflow(a, b, &exact);
    result = Wrap(type, exact);
    return (!overflowed && result == exact) || !type.traps();
  } else if constexpr (kKind <= kFloorMod) {
    return Divide<kKind>(type, a, b, result);
  } else if constexpr (kKind == kMin || kKind == kMax) {
    result = ((a ^ flip) < (b ^ flip)) == (kKind == kMin) ? a : b;
  } else if constexpr (kKind == kLShift || kKind == kRShift) {
    if (static_cast<uint64_t>(b) >= type.bits) return false;
    const auto bits = static_cast<uint64_t>(a);
    result = kKind == kLShift   ? Wrap(type, static_cast<Word>(bits << b))
             : type.is_signed() ? a >> b
                                : static_cast<Word>(bits >> b);
  } else if constexpr (ir::IsComparison(kKind)) {
    result = Compare<kKind>(a ^ flip, b ^ flip) ? 1 : 0;
  } else {
    result = kKind == kBitwiseAnd || kKind == kAnd ? a & b : kKind == kBitwiseXor ? a ^ b : a | b;
  }
  return true;
}

/// Calls `use` with a binary kind as a compile-time constant.
template <typename Use, int kCandidate = 0>
auto WithBinaryKind(ir::ExprKind kind, Use use) {
  constexpr auto kKind = static_cast<ir::ExprKind>(kCandidate);
  if constexpr (kKind != ir::ExprKind::kOr) {
    if (kind != kKind) return WithBinaryKind<Use, kCandidate + 1>(kind, use);
  }
  return use(std::integral_constant<ir::ExprKind, kKind>{});
}

}  // namespace tircheck::interpreter
