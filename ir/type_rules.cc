#include "ir/type_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/limits.h"
#include "ir/text.h"

namespace tircheck::ir {
namespace {

using enum ExprKind;

bool IsNumber(Type type) { return !type.is_void() && !type.is_handle(); }

bool Matches(char letter, const Expr& argument, Type first) {
  const Type type = argument->type;
  switch (letter) {
    case 'f':
      return type.is_float() && type == first;
    case 'i':
      return type.is_integer();
    case 'n':
      return type.is_integer() && type.is_scalar();
    case 'b':
      return type.is_bool();
    case 'p':
      return type.is_handle();
    case 's':
      return argument->kind == kStringImm;
    case 'k':
      return argument->kind == kIntImm;
    default:
      return !type.is_void();
  }
}

bool MatchesAll(std::string_view letters, std::span<const Expr> arguments) {
  const bool repeats = letters.ends_with('*');
  const size_t fixed = letters.size() - (repeats ? 2 : 0);
  if (arguments.size() < fixed || (!repeats && arguments.size() > fixed)) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!Matches(letters[std::min(i, fixed)], arguments[i], arguments[0]->type)) return false;
  }
  return true;
}

bool BinaryIsTyped(const ExprNode& expr) {
  const Type type = expr.operands[0]->type;
  if (type != expr.operands[1]->type || type.is_void()) return false;
  if (IsComparison(expr.kind)) return expr.type == Type::Bool().WithLanes(type.lanes);
  if (expr.type != type || type.is_handle()) return false;
  if (expr.kind == kAnd || expr.kind == kOr) return type.is_bool();
  return !type.is_float() || expr.kind <= kMod || expr.kind == kMin || expr.kind == kMax;
}

/// The count, that many values, a condition, that many destinations, and the threads.
bool AllreduceIsTyped(std::span<const Expr> arguments) {
  const int64_t count = *AsInt(arguments[0]);
  if (count < 1 || count > (std::ssize(arguments) - 2) / 2) return false;
  for (int64_t i = 1; i <= count; ++i) {
    if (arguments[i + count + 1]->type != arguments[i]->type) return false;
  }
  return IsNumber(arguments[count + 1]->type) && arguments[count + 1]->type.is_scalar();
}

bool IsTyped(const ExprNode& expr) {
  if (IsBinary(expr.kind)) return BinaryIsTyped(expr);
  const Type type = expr.type;
  const auto in = [&](size_t i) { return expr.operands[i]->type; };
  switch (expr.kind) {
    case kNot:
      return type.is_bool() && in(0) == type;
    case kBitwiseNot:
      return (type.is_bool() || type.is_integer()) && in(0) == type;
    case kCast:
      return IsNumber(type) && IsNumber(in(0)) && in(0).lanes == type.lanes;
    case kSelect:
      return in(0).is_bool() && (in(0).is_scalar() || in(0).lanes == type.lanes) && in(1) == type && in(2) == type;
    case kRamp:
      return IsNumber(type) && in(0) == type.element() && in(1) == type.element();
    case kBroadcast:
      return !type.is_void() && in(0) == type.element();
    case kShuffle: {
      int64_t lanes = 0;
      for (const Expr& vector : expr.operands) {
        if (vector->type.element() != type.element()) return false;
        lanes += vector->type.lanes;
      }
      const std::vector<int>& picks = expr.As<ShuffleNode>()->picks;
      return !picks.empty() && picks.size() == type.lanes &&
             std::ranges::all_of(picks, [&](int pick) { return pick >= 0 && pick < lanes; });
    }
    case kLet:
      return in(0) == in(1) && in(2) == type;
    case kIntImm: {
      const int64_t value = expr.As<IntImmNode>()->value;
      const bool fits = type.bits == 64 || (value >= type.lowest() && value <= type.highest());
      // LLVM intrinsics take their flags as the int1 literal 1.
      return type.is_scalar() && (type.is_integer() || type.is_bool()) && (fits || (type.bits == 1 && value == 1));
    }
    case kFloatImm:
      return type.is_scalar() && type.is_float();
    case kCall:
      return Accepts(expr.As<CallNode>()->builtin, expr.operands, type);
    default:
      return true;
  }
}

}  // namespace

bool Accepts(Builtin builtin, std::span<const Expr> arguments, Type result) {
  const BuiltinInfo& info = InfoOf(builtin);
  if (!MatchesAll(info.arguments, arguments)) return false;
  const auto in = [&](size_t i) { return arguments[i]->type; };
  switch (builtin) {
    case Builtin::kIfThenElse:
      return (in(0).is_scalar() || in(0).lanes == result.lanes) && in(1) == result && in(2) == result;
    case Builtin::kReinterpret:
      return result.bits * result.lanes == in(0).bits * in(0).lanes;
    case Builtin::kVectorLow:
    case Builtin::kVectorHigh:
      return in(0) == result.WithLanes(2 * result.lanes);
    case Builtin::kVectorCombine:
      return in(0).element() == in(1).element() && result == in(0).WithLanes(in(0).lanes + in(1).lanes);
    case Builtin::kActiveLaneMask:
      return result.is_bool() || result.element() == Type::UInt(1);
    case Builtin::kLdexp:
      return result == in(0) && IsNumber(in(1)) && in(1).lanes == result.lanes;
    case Builtin::kClz:
    case Builtin::kQMultiplyShift:
    case Builtin::kQMultiplyShiftPerAxis:
      return result.is_integer() && std::ranges::all_of(arguments, [&](const Expr& argument) {
               return IsNumber(argument->type) && (argument->type.is_scalar() || argument->type.lanes == result.lanes);
             });
    case Builtin::kAssume:
      return true;
    case Builtin::kStructGet:
      return result.is_scalar() && !result.is_void();
    case Builtin::kStructSet:
      return in(3).is_scalar();
    case Builtin::kDp4a:
      return result.is_integer() && result.is_scalar() && in(0).bits * in(0).lanes == 32 &&
             in(1).bits * in(1).lanes == 32;
    case Builtin::kAtomicAdd:
    case Builtin::kAtomicCas:
      return IsNumber(in(1)) && in(1).is_scalar() && in(arguments.size() - 1) == in(1) &&
             (result == in(1) || result.is_void());
    case Builtin::kAsyncCopy:
      return arguments.size() == 5 || (arguments.size() == 6 && IsNumber(in(5)) && in(5).is_scalar());
    case Builtin::kLdg32:
      return IsNumber(in(1)) && in(1).is_scalar() && IsNumber(in(2)) && in(2).is_scalar() &&
             (in(0).is_handle() || arguments[0]->kind == kLoad);
    case Builtin::kFillFragment:
    case Builtin::kSimdgroupFill: {
      const Type value = in(builtin == Builtin::kFillFragment ? 5 : 2);
      return IsNumber(value) && value.is_scalar();
    }
    case Builtin::kAllreduce:
      return AllreduceIsTyped(arguments);
    default:
      break;
  }
  if (info.result == ResultRule::kSecondArgument) return result == in(1);
  if (info.result == ResultRule::kUInt32) return result.is_integer() && result.is_scalar();
  if (info.result == ResultRule::kFirstArgument) return result == in(0);
  if (info.result == ResultRule::kBoolLanes) return result == Type::Bool().WithLanes(in(0).lanes);
  return info.result != ResultRule::kHandle || result.is_handle();
}

std::string TypeError(const ExprNode& expr) {
  if (IsTyped(expr)) return {};
  const auto* call = expr.As<CallNode>();
  const std::string_view name = call ? InfoOf(call->builtin).name : NameOf(expr.kind);
  if (const auto* literal = expr.As<IntImmNode>()) {
    return fmt::format("{} is not a value of {}", literal->value, ToString(expr.type));
  }
  return fmt::format("{} cannot take ({}) and give {}", name,
                     Join(expr.operands, ", ", [](const Expr& operand) { return ToString(operand->type); }),
                     ToString(expr.type));
}

std::string TypeError(const Access& access) {
  const BufferNode& buffer = *access.buffer;
  if (access.indices.size() != buffer.shape.size()) {
    return fmt::format("{} has rank {} but is indexed with rank {}", buffer.name, buffer.shape.size(),
                       access.indices.size());
  }
  for (const Expr& index : access.indices) {
    const bool is_last = &index == &access.indices.back();
    if (!(index->type.is_integer() || index->type.is_bool()) || (!index->type.is_scalar() && !is_last)) {
      return fmt::format("an index of {} has type {}", buffer.name, ToString(index->type));
    }
  }
  const int lanes = access.type().lanes;
  if (lanes > kMaxVectorLanes) return fmt::format("an access to {} has over {} lanes", buffer.name, kMaxVectorLanes);
  if (access.mask && access.mask->type != Type::Bool().WithLanes(lanes) &&
      access.mask->type != Type::UInt(1).WithLanes(lanes)) {
    return fmt::format("an access to {} has {} but a mask of type {}", buffer.name, Count(lanes, "lane"),
                       ToString(access.mask->type));
  }
  return {};
}

}  // namespace tircheck::ir
