#include "interpreter/unfold.h"

#include <functional>

#include "interpreter/dot_products.h"
#include "ir/error.h"
#include "ir/type_rules.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;
using ir::Binary;
using ir::Builtin;
using ir::Constant;
using ir::Expr;
using ir::Lanes;
using ir::Type;

Expr To(Type type, const Expr& value) {
  if (value->type.lanes != type.lanes) return ir::Broadcast(To(type.element(), value), type.lanes);
  return value->type == type ? value : ir::Cast(type, value);
}

/// Evaluates `value` once, however often `body` uses it.
Expr Sharing(const Expr& value, const std::function<Expr(const Expr&)>& body) {
  const ir::Var var = ir::NewVar("x", value->type);
  return ir::Let(var, value, body(var));
}

Expr Reinterpret(Type type, const Expr& value) { return ir::Call(type, Builtin::kReinterpret, {value}); }

/// Between types whose lanes differ in size. The first lane holds the low bits.
Expr Repack(Type type, const Expr& value) {
  const Type from = Type::UInt(value->type.bits).WithLanes(value->type.lanes);
  const Type to = Type::UInt(type.bits).WithLanes(type.lanes);
  if (std::max(from.bits, to.bits) % std::min(from.bits, to.bits) != 0)
    throw Unsupported("reinterpret between " + ToString(from) + " and " + ToString(to));
  return Reinterpret(
      type, Sharing(Reinterpret(from, value), [&](const Expr& bits) {
        if (from.bits < to.bits) {
          const int parts = to.bits / from.bits;
          Expr packed = Constant(to, 0);
          for (int k = 0; k < parts; ++k) {
            packed = Binary(
                kBitwiseOr, packed,
                Binary(kLShift, To(to, Lanes({bits}, k, to.lanes, parts)), Constant(to, int64_t{k} * from.bits)));
          }
          return packed;
        }
        const int parts = from.bits / to.bits;
        std::vector<Expr> pieces(parts);
        std::vector<int> picks(to.lanes);
        for (int k = 0; k < parts; ++k)
          pieces[k] = To(to.WithLanes(from.lanes), Binary(kRShift, bits, Constant(from, int64_t{k} * to.bits)));
        for (int i = 0; i < to.lanes; ++i) picks[i] = i % parts * from.lanes + i / parts;
        return ir::Shuffle(std::move(pieces), std::move(picks));
      }));
}

/// `x * y / 2^right` in int64, rounding ties up.
Expr RoundedProduct(Type type, const Expr& x, const Expr& y, const Expr& right) {
  const Expr one = Constant(x->type, 1);
  return To(type, Sharing(right, [&](const Expr& count) {
              return Binary(kRShift, Binary(kAdd, Binary(kMul, x, y), Binary(kLShift, one, Binary(kSub, count, one))),
                            count);
            }));
}

Expr QMultiplyShift(Type type, const std::vector<Expr>& in) {
  const auto literal = [](const Expr& expr) { return ir::AsInt(expr->kind == kBroadcast ? expr->operands[0] : expr); };
  // A multiplier of one half is a plain shift in 32 bits, and TVM then ignores q.
  if (const auto s = literal(in[3]); s && std::abs(*s) < 64 && literal(in[1]) == 1 << 30) {
    const Expr x = To(type, in[0]);
    if (*s >= 1) return Binary(kLShift, x, Constant(type, *s - 1));
    return Binary(kRShift, Binary(kAdd, x, Binary(kLShift, Constant(type, 1), Constant(type, -*s))),
                  Constant(type, 1 - *s));
  }
  const Type wide = Type::Int(64).WithLanes(type.lanes);
  const Expr zero = Constant(wide, 0);
  return Sharing(To(wide, in[3]), [&](const Expr& s) {
    return RoundedProduct(type, Binary(kLShift, To(wide, in[0]), Binary(kMax, s, zero)), To(wide, in[1]),
                          Binary(kSub, To(wide, in[2]), Binary(kMin, s, zero)));
  });
}

Expr QMultiplyShiftPerAxis(Type type, const std::vector<Expr>& in) {
  const Type wide = Type::Int(64).WithLanes(type.lanes);
  const Expr left = ir::Select(To(Type::Bool().WithLanes(type.lanes), in[5]), To(wide, in[2]), Constant(wide, 0));
  return RoundedProduct(type, Binary(kLShift, To(wide, in[0]), left), To(wide, in[1]),
                        Binary(kAdd, To(wide, in[3]), To(wide, in[4])));
}

/// The dot product of two fours of bytes, plus an accumulator. It wraps.
Expr DotProduct(Type type, const std::vector<Expr>& in) {
  const Type wide = Type::Int(64);
  const auto bytes = [&](const Expr& packed) {
    const Type byte = packed->type.is_signed() ? Type::Int(8) : Type::UInt(8);
    return To(wide.WithLanes(4), packed->type.lanes == 4 ? packed : Reinterpret(byte.WithLanes(4), packed));
  };
  return To(type, Sharing(Binary(kMul, bytes(in[0]), bytes(in[1])), [&](const Expr& products) {
              Expr sum = To(wide, in[2]);
              for (int i = 0; i < 4; ++i) sum = Binary(kAdd, sum, Lanes({products}, i, 1));
              return sum;
            }));
}

Expr Foreign(const ir::CallNode& call) {
  const std::string& name = call.operands[0]->As<ir::StringImmNode>()->value;
  const bool is_llvm = call.builtin == Builtin::kCallLlvmIntrin || call.builtin == Builtin::kCallLlvmPureIntrin;
  if (const auto builtin = ir::FindForeignMath(name)) {
    std::vector<Expr> arguments(call.operands.begin() + 1, call.operands.end());
    // The second argument of ctlz says whether it is undefined for 0, as clz is.
    const bool has_flag = builtin == Builtin::kClz && arguments.size() == 2 && ir::AsInt(arguments[1]);
    const bool is_total = (has_flag && ir::AsInt(arguments[1]) == 0) || name.starts_with("__clz");
    if (has_flag) arguments.pop_back();
    const bool fits = ir::Accepts(*builtin, arguments, call.type);
    if (fits && is_total) {
      return Sharing(arguments[0], [&](const Expr& x) {
        return ir::Call(call.type, Builtin::kIfThenElse,
                        {Binary(kEQ, x, Constant(x->type, 0)), Constant(call.type, x->type.bits),
                         ir::Call(call.type, Builtin::kClz, {x})});
      });
    }
    if (fits) return ir::Call(call.type, *builtin, std::move(arguments));
  }
  const bool rounds_away = name == "llvm.lround" || name == "llvm.llround";
  if ((rounds_away || name == "llvm.lrint" || name == "llvm.llrint") && call.operands.size() == 2 &&
      call.type.is_signed()) {
    const Expr& x = call.operands[1];
    if (x->type.is_float() && x->type.lanes == call.type.lanes)
      return ir::Cast(call.type, ir::Call(x->type, rounds_away ? Builtin::kRoundAway : Builtin::kNearbyint, {x}));
  }
  if (Expr sum = UnfoldDotProduct(name, call.type, {call.operands.begin() + 1, call.operands.end()})) return sum;
  if (is_llvm) throw Unsupported("the LLVM intrinsic " + name);
  return nullptr;
}

}  // namespace

Expr Unfold(const Expr& call) {
  const std::vector<Expr>& in = call->operands;
  const Type type = call->type;
  const auto one = [&] { return Constant(type, 1); };
  switch (call->As<ir::CallNode>()->builtin) {
    case Builtin::kLikely:
    case Builtin::kIgnoreLoopPartition:
    case Builtin::kThreadInvariant:
      return in[0];
    case Builtin::kSigmoid:
      return Binary(kDiv, one(),
                    Binary(kAdd, one(), ir::Call(type, Builtin::kExp, {Binary(kSub, Constant(type, 0), in[0])})));
    case Builtin::kRsqrt:
      return Binary(kDiv, one(), ir::Call(type, Builtin::kSqrt, in));
    case Builtin::kFma:
      // TVM leaves it to LLVM whether to fuse, and on plain x86-64 it does not.
      return Binary(kAdd, Binary(kMul, in[0], in[1]), in[2]);
    case Builtin::kLdexp:
      return in[1]->type == type ? nullptr : ir::Call(type, Builtin::kLdexp, {in[0], To(type, in[1])});
    case Builtin::kQMultiplyShift:
      return QMultiplyShift(type, in);
    case Builtin::kQMultiplyShiftPerAxis:
      return QMultiplyShiftPerAxis(type, in);
    case Builtin::kDp4a:
      return DotProduct(type, in);
    case Builtin::kReinterpret:
      return type.lanes == in[0]->type.lanes ? nullptr : Repack(type, in[0]);
    case Builtin::kVectorLow:
    case Builtin::kVectorCombine:
      return Lanes(in, 0, type.lanes);
    case Builtin::kVectorHigh:
      return Lanes(in, type.lanes, type.lanes);
    case Builtin::kActiveLaneMask: {
      const Type wide = Type::Int(64);
      return To(type, Binary(kLT, ir::Ramp(To(wide, in[0]), Constant(wide, 1), type.lanes),
                             To(wide.WithLanes(type.lanes), in[1])));
    }
    case Builtin::kIsNullPtr:
      return Binary(kEQ, in[0], Reinterpret(Type::Handle(), Constant(Type::UInt(64), 0)));
    case Builtin::kTypeAnnotation:
    case Builtin::kPrefetch:
    case Builtin::kStartProfile:
    case Builtin::kEndProfile:
      return Constant(Type::Int(32), 0);
    case Builtin::kCallExtern:
    case Builtin::kCallPureExtern:
    case Builtin::kCallLlvmIntrin:
    case Builtin::kCallLlvmPureIntrin:
      return Foreign(*call->As<ir::CallNode>());
    default:
      return nullptr;
  }
}

}  // namespace tircheck::interpreter
