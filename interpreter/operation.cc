// Floats are computed in double and then rounded to their type. For + - * / and every type narrower than float64,
// that gives exactly the IEEE result.
#include "interpreter/operation.h"

#include "interpreter/float_math.h"
#include "interpreter/integer_ops.h"
#include "ir/float_format.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;
using ir::Type;
using In = const Word* __restrict;
using Out = Word* __restrict;

struct KeepDouble {
  explicit KeepDouble(Type /*type*/) {}
  double operator()(double value) const { return value; }
};

struct RoundToFloat {
  explicit RoundToFloat(Type /*type*/) {}
  double operator()(double value) const { return static_cast<float>(value); }
};

struct RoundToFormat {
  explicit RoundToFormat(Type type) : format(ir::FormatOf(type)) {}
  double operator()(double value) const { return format.Round(value); }
  ir::FloatFormat format;
};

template <typename Pick>
Operation::Kernel ByRounding(Type type, Pick pick) {
  if (type == Type::Float(64)) return pick(KeepDouble(type));
  return type == Type::Float(32) ? pick(RoundToFloat(type)) : pick(RoundToFormat(type));
}

template <ir::ExprKind kKind>
TIRCHECK_LANE_LOOP bool IntegerKernel(const Operation& op, Out a, In b, In /*c*/, int count) {
  const Type type = op.operand;
  Word faulted = 0;
  if (kKind <= kMul && type == Type::Int(32)) {
    // The commonest case, in a form that the compiler vectorizes.
    for (int i = 0; i < count; ++i) {
      const Word x = static_cast<int32_t>(a[i]);
      const Word y = static_cast<int32_t>(b[i]);
      const Word exact = kKind == kAdd ? x + y : kKind == kSub ? x - y : x * y;
      const auto excess = static_cast<Word>(static_cast<uint64_t>(exact - INT32_MIN) >> 32);
      faulted |= excess;
      a[i] = excess == 0 ? exact : kFaulted;
    }
    return faulted != 0;
  }
  for (int i = 0; i < count; ++i) {
    Word result = 0;
    const bool defined = IntegerOp<kKind>(type, a[i], b[i], result);
    faulted |= defined ? 0 : 1;
    a[i] = defined ? result : kFaulted;
  }
  return faulted != 0;
}

template <ir::ExprKind kKind, typename Round>
TIRCHECK_LANE_LOOP bool FloatKernel(const Operation& op, Out a, In b, In /*c*/, int count) {
  const Round round(op.operand);
  for (int i = 0; i < count; ++i) {
    const double x = ToReal(a[i]);
    const double y = ToReal(b[i]);
    if constexpr (kKind <= kDiv) {
      a[i] = FromReal(round(kKind == kAdd ? x + y : kKind == kSub ? x - y : kKind == kMul ? x * y : x / y));
    } else if constexpr (kKind == kMin || kKind == kMax) {
      a[i] = (kKind == kMin ? x < y : x > y) ? a[i] : b[i];
    } else if constexpr (kKind == kMod) {
      a[i] = FromReal(std::fmod(x, y));
    } else {
      a[i] = Compare<kKind>(x, y) ? 1 : 0;
    }
  }
  return false;
}

template <typename Round>
TIRCHECK_LANE_LOOP bool RoundKernel(const Operation& op, Out a, In /*b*/, In /*c*/, int count) {
  const Round round(op.result);
  if (op.operand.is_float()) {
    for (int i = 0; i < count; ++i) a[i] = FromReal(round(ToReal(a[i])));
  } else if (op.operand.bits < 32 || op.operand == Type::Int(32)) {
    for (int i = 0; i < count; ++i) a[i] = FromReal(round(static_cast<int32_t>(a[i])));
  } else if (op.result == Type::Float(32)) {
    // Through double, a 64-bit integer would be rounded twice.
    for (int i = 0; i < count; ++i) {
      a[i] =
          FromReal(op.operand.is_signed() ? static_cast<float>(a[i]) : static_cast<float>(static_cast<uint64_t>(a[i])));
    }
  } else {
    for (int i = 0; i < count; ++i) a[i] = FromReal(round(ToNumber(op.operand, a[i])));
  }
  return false;
}

bool TruncateKernel(const Operation& op, Out a, In /*b*/, In /*c*/, int count) {
  const auto lowest = static_cast<double>(op.result.lowest());
  const double beyond = std::ldexp(1.0, op.result.bits - (op.result.is_signed() ? 1 : 0));
  bool faulted = false;
  for (int i = 0; i < count; ++i) {
    const double whole = std::trunc(ToReal(a[i]));
    const bool fits = whole >= lowest && whole < beyond;
    faulted |= !fits;
    a[i] = !fits            ? kFaulted
           : whole < 0x1p63 ? static_cast<Word>(whole)
                            : static_cast<Word>(static_cast<uint64_t>(whole));
  }
  return faulted;
}

TIRCHECK_LANE_LOOP bool WrapKernel(const Operation& op, Out a, In /*b*/, In /*c*/, int count) {
  const Type type = op.result;
  if (!type.is_bool()) {
    for (int i = 0; i < count; ++i) a[i] = Wrap(type, a[i]);
  } else {
    // A float is zero if all but its sign is.
    const Word significant = op.operand.is_float() ? INT64_MAX : -1;
    for (int i = 0; i < count; ++i) a[i] = (a[i] & significant) != 0 ? 1 : 0;
  }
  return false;
}

TIRCHECK_LANE_LOOP bool SelectKernel(const Operation& /*op*/, Out a, In b, In c, int count) {
  for (int i = 0; i < count; ++i) a[i] = a[i] != 0 ? b[i] : c[i];
  return false;
}

bool MathKernel(const Operation& op, Out a, In b, In c, int count) {
  for (int i = 0; i < count; ++i) {
    const double x = ToReal(a[i]);
    const double y = b ? ToReal(b[i]) : 0;
    const double z = c ? ToReal(c[i]) : 0;
    const double result = op.operand.bits == 64 ? FloatMath(op.builtin, x, y, z)
                                                : FloatMath(op.builtin, static_cast<float>(x), static_cast<float>(y),
                                                            static_cast<float>(z));
    a[i] = op.result.is_float() && op.result.bits >= 32 ? FromReal(result) : FromNumber(op.result, result);
  }
  return false;
}

bool BitsKernel(const Operation& op, Out a, In /*b*/, In /*c*/, int count) {
  bool faulted = false;
  for (int i = 0; i < count; ++i) {
    const uint64_t bits = ToBits(op.operand, a[i]);
    if (op.builtin == ir::Builtin::kReinterpret) {
      a[i] = FromBits(op.result, bits);
    } else if (op.builtin == ir::Builtin::kPopcount) {
      a[i] = Wrap(op.result, std::popcount(bits));
    } else {
      faulted |= bits == 0;
      a[i] = bits == 0 ? kFaulted : std::countl_zero(bits) - (64 - op.operand.bits);
    }
  }
  return faulted;
}

}  // namespace

Operation Operation::Binary(ir::ExprKind kind, Type operand) {
  operand = operand.element();
  const Kernel kernel =
      WithBinaryKind(kind, [&]<ir::ExprKind kKind>(std::integral_constant<ir::ExprKind, kKind>) -> Kernel {
        if constexpr (kKind <= kDiv) {
          if (operand.is_float())
            return ByRounding(operand, []<typename Round>(Round) -> Kernel { return FloatKernel<kKind, Round>; });
        } else if constexpr (kKind == kMod || kKind == kMin || kKind == kMax || ir::IsComparison(kKind)) {
          if (operand.is_float()) return FloatKernel<kKind, KeepDouble>;
        }
        return IntegerKernel<kKind>;
      });
  return {kind, {}, ir::IsComparison(kind) ? Type::Bool() : operand, operand, kernel};
}

Operation Operation::Cast(Type result, Type operand) {
  Operation op{kCast, {}, result.element(), operand.element(), WrapKernel};
  if (result.is_float()) {
    op.kernel = ByRounding(op.result, []<typename Round>(Round) -> Kernel { return RoundKernel<Round>; });
  } else if (operand.is_float() && !result.is_bool()) {
    op.kernel = TruncateKernel;
  }
  return op;
}

Operation Operation::Select(Type result) { return {kSelect, {}, result.element(), Type::Bool(), SelectKernel}; }

Operation Operation::Call(ir::Builtin builtin, Type result, Type operand) {
  return {kCall, builtin, result.element(), operand.element(), ir::IsFloatMath(builtin) ? MathKernel : BitsKernel};
}

std::optional<Word> EvaluateScalar(const ir::Expr& expr,
                                   const std::function<std::optional<Word>(const ir::VarNode&)>& lookup) {
  if (!expr->type.is_scalar()) return std::nullopt;
  if (const auto* literal = expr->As<ir::IntImmNode>()) return Wrap(expr->type, literal->value);
  if (const auto* literal = expr->As<ir::FloatImmNode>()) return FromNumber(expr->type, literal->value);
  if (const auto* var = expr->As<ir::VarNode>()) return lookup(*var);
  const std::vector<ir::Expr>& in = expr->operands;
  if (expr->kind == kLet) {
    const auto value = EvaluateScalar(in[1], lookup);
    return EvaluateScalar(in[2], [&](const ir::VarNode& var) { return &var == in[0].get() ? value : lookup(var); });
  }
  const auto a = in.empty() ? std::nullopt : EvaluateScalar(in[0], lookup);
  if (!a) return std::nullopt;
  if (expr->kind == kSelect || ir::AsCall(expr, ir::Builtin::kIfThenElse))
    return EvaluateScalar(in[*a != 0 ? 1 : 2], lookup);
  if (expr->kind == kNot || expr->kind == kBitwiseNot) return Wrap(expr->type, ~*a);
  if (expr->kind == kCast) return Operation::Cast(expr->type, in[0]->type)(*a);
  if (!ir::IsBinary(expr->kind)) return std::nullopt;
  if ((expr->kind == kAnd && *a == 0) || (expr->kind == kOr && *a != 0)) return a;
  const auto b = EvaluateScalar(in[1], lookup);
  return b ? Operation::Binary(expr->kind, in[0]->type)(*a, *b) : std::nullopt;
}

}  // namespace tircheck::interpreter
