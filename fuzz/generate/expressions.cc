#include "fuzz/generate/expressions.h"

#include <cmath>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/equal.h"

namespace tircheck::fuzz {
namespace {

using enum Feature;
using enum ir::ExprKind;
using ir::Binary;
using ir::Builtin;
using ir::Expr;
using ir::Type;

/// Once a bound is far it stays so, since the true value may be farther.
Bounded Spanning(Expr expr, std::initializer_list<int64_t> ends) {
  const auto settle = [](int64_t end) { return std::abs(end) > 10000 ? (end < 0 ? -1 : 1) * Bounded::kFar : end; };
  return {std::move(expr), settle(std::min(ends)), settle(std::max(ends))};
}

Bounded Apply(ir::ExprKind kind, const Bounded& a, const Bounded& b) {
  Expr expr = Binary(kind, a.expr, b.expr);
  switch (kind) {
    case kAdd:
      return Spanning(expr, {a.low + b.low, a.high + b.high});
    case kSub:
      return Spanning(expr, {a.low - b.high, a.high - b.low});
    case kMul:
      return Spanning(expr, {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case kMin:
      return {expr, std::min(a.low, b.low), std::min(a.high, b.high)};
    default:
      return {expr, std::max(a.low, b.low), std::max(a.high, b.high)};
  }
}

}  // namespace

Expressions::Expressions(Chooser& chooser)
    : choose(chooser), index_type(Type::Int(choose.Uses(kWideIndices, 2) ? 64 : 32)), data_type(AnyType()) {
  if (choose.Uses(kSymbolic, 2)) size_ = ir::NewVar("n", index_type);
}

ir::Buffer Expressions::NewBuffer(std::string name, Type type, std::vector<Expr> shape, std::string storage) {
  ir::BufferNode buffer{std::move(name), type, std::move(shape), {}, nullptr, std::move(storage)};
  buffer.elem_offset = ir::IntImm(buffer.index_type(), 0);
  if (buffer.shape.size() == 2 && buffer.scope == "global" && choose.Uses(kStrides, 3)) {
    const bool is_row_major = choose.OneIn(2);
    const Expr stride = ir::Sum(buffer.shape[is_row_major ? 1 : 0], Literal(choose.Below(3)));
    buffer.strides = {is_row_major ? stride : Literal(1), is_row_major ? Literal(1) : stride};
  }
  return ir::NewBuffer(std::move(buffer));
}

void Expressions::Enter(const ir::Var& var, const Expr& extent) {
  scope.indices.push_back({var, 0, ir::AsInt(extent).value_or(Bounded::kFar + 1) - 1, extent});
}

Type Expressions::AnyType() {
  using enum ir::TypeCode;
  if (choose.Uses(kSmallFloats, 4))
    return choose.OneOf<Type>(
        {Type::Float(16), Type::Float(16), {kBFloat, 16}, {kBFloat, 16}, {kE4M3Fn, 8}, {kE5M2, 8}});
  if (choose.Uses(kOtherIntegers, 2)) {
    const int bits = 8 << choose.Below(4);
    return choose.OneIn(9) ? Type::Bool() : choose.OneIn(2) ? Type::Int(bits) : Type::UInt(bits);
  }
  return choose.Has(kFloats) && !choose.OneIn(4) ? Type::Float(choose.OneIn(4) ? 64 : 32) : Type::Int(32);
}

Expr Expressions::Extent() {
  return size_ && choose.OneIn(2) ? size_ : Literal(choose.OneOf({1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7, 8, 8}));
}

Bounded Expressions::Divide(const Bounded& dividend) {
  const int64_t divisor = int64_t{choose.OneOf({2, 2, 3, 4, 4, 5, 6, 8})} * (choose.Uses(kNegatives, 6) ? -1 : 1);
  const bool truncates = choose.Uses(kTruncation, 2);
  const int64_t most = std::abs(divisor) - 1;
  if (choose.OneIn(2)) {
    const Expr expr = Binary(truncates ? kMod : kFloorMod, dividend.expr, Literal(divisor));
    if (truncates) return {expr, dividend.low < 0 ? -most : 0, dividend.high > 0 ? most : 0};
    return {expr, divisor < 0 ? -most : 0, divisor < 0 ? 0 : most};
  }
  const auto quotient = [&](int64_t end) {
    return truncates ? end / divisor : std::lround(std::floor(static_cast<double>(end) / static_cast<double>(divisor)));
  };
  return Spanning(Binary(truncates ? kDiv : kFloorDiv, dividend.expr, Literal(divisor)),
                  {quotient(dividend.low), quotient(dividend.high)});
}

Bounded Expressions::Integer(int depth) {
  const auto constant = [&] {
    const int64_t value = choose.Uses(kNegatives, 3) ? -choose.Between(1, 6) : choose.Between(1, 8);
    return Bounded{Literal(value), value, value};
  };
  if (depth == 0) {
    if (!scope.readable.empty() && choose.Uses(kDataIndices, 8)) {
      const ir::Buffer buffer = choose.OneOf(scope.readable);
      // The load's own index loads nothing.
      std::vector<ir::Buffer> readable = std::exchange(scope.readable, {});
      const Expr load = ir::Load(AccessTo(buffer));
      scope.readable = std::move(readable);
      if (buffer->dtype.is_integer()) return {As(index_type, load)};
    }
    return scope.indices.empty() ? constant() : choose.OneOf(scope.indices);
  }
  const Bounded a = Integer(depth - 1);
  if (choose.Uses(kDivision, 2)) return Divide(a);
  const Bounded b = choose.OneIn(2) ? constant() : Integer(choose.Below(depth));
  if (choose.Uses(kMinMax, 4)) return Apply(choose.OneOf({kMin, kMax}), a, b);
  if (choose.Uses(kSelects, 8)) {
    const Expr condition = Condition(0);
    return Spanning(choose.OneIn(2) ? ir::Select(condition, a.expr, b.expr) : IfThenElse(condition, a.expr, b.expr),
                    {a.low, a.high, b.low, b.high});
  }
  if (choose.Uses(kBits, 5)) {
    const int count = choose.Between(1, 3);
    if (choose.OneIn(2)) return Spanning(Binary(kRShift, a.expr, Literal(count)), {a.low >> count, a.high >> count});
    const int mask = choose.Between(1, 7);
    return {Binary(kBitwiseAnd, choose.OneIn(2) ? a.expr : Binary(kBitwiseXor, a.expr, b.expr), Literal(mask)), 0,
            mask};
  }
  if (choose.OneIn(3)) return Apply(kMul, a, choose.Uses(kProducts, 2) ? b : constant());
  if (choose.Uses(kNegatives, 2)) return choose.OneIn(2) ? Apply(kSub, a, b) : Apply(kSub, b, a);
  return Apply(kAdd, a, b);
}

Expr Expressions::Index(const Expr& extent) {
  const int64_t cells = ir::AsInt(extent).value_or(1);
  std::vector<Expr> fitting;
  for (const Bounded& index : scope.indices) {
    const bool runs_over_it = index.extent && ir::Equal(index.extent, extent);
    if (runs_over_it || (index.low >= 0 && index.high < cells))
      fitting.insert(fitting.end(), runs_over_it ? 3 : 1, index.expr);
  }
  const Expr last = ir::Distance(Literal(1), extent);
  if (!fitting.empty() && !choose.OneIn(3))
    return choose.Uses(kNegatives, 5) ? Binary(kSub, last, choose.OneOf(fitting)) : choose.OneOf(fitting);
  for (int attempt = 0; attempt < 4 && !scope.indices.empty(); ++attempt) {
    const Bounded index = Integer(choose.Between(1, 3));
    if (index.high - index.low < cells)
      return index.low >= 0 && index.high < cells ? index.expr : ir::Sum(index.expr, Literal(-index.low));
    if (choose.Uses(kDivision, 2)) return Binary(kFloorMod, index.expr, extent);
    if (choose.Uses(kMinMax, 2))
      return Binary(kMin, index.low < 0 ? Binary(kMax, index.expr, Literal(0)) : index.expr, last);
  }
  return fitting.empty() ? Literal(choose.Below(cells)) : choose.OneOf(fitting);
}

ir::Access Expressions::AccessTo(const ir::Buffer& buffer, int lanes) {
  ir::Access access{buffer, {}};
  for (const Expr& extent : buffer->shape) access.indices.push_back(Index(extent));
  if (lanes == 1) return access;
  const int64_t cells = *ir::AsInt(buffer->shape.back());
  const int64_t stride = cells > 2 * int64_t{lanes - 1} && choose.OneIn(3) ? 2 : 1;
  const int64_t span = stride * (lanes - 1);
  const Expr first = choose.OneIn(2) ? Index(Literal(cells - span))
                                     : ir::Product(Index(Literal(cells / (span + 1))), Literal(span + 1));
  access.indices.back() = choose.Uses(kNegatives, 4) ? ir::Ramp(ir::Sum(first, Literal(span)), Literal(-stride), lanes)
                                                     : ir::Ramp(first, Literal(stride), lanes);
  return access;
}

std::pair<ir::Access, Expr> Expressions::Stray(const ir::Buffer& buffer) {
  ir::Access access = AccessTo(buffer);
  if (access.indices.empty()) return {access, Condition(0)};
  const Bounded index = Integer(choose.Between(1, 2));
  access.indices.back() = index.expr;
  const Expr below = Binary(kLT, index.expr, buffer->shape.back());
  return {access, index.low >= 0 ? below : Binary(kAnd, Binary(kLE, Literal(0), index.expr), below)};
}

Expr Expressions::Condition(int depth) {
  if (depth > 0 && choose.Uses(kLogic, 2)) {
    const Expr first = Condition(depth - 1);
    return choose.OneIn(4) ? ir::Not(first) : Binary(choose.OneOf({kAnd, kOr}), first, Condition(depth - 1));
  }
  const ir::ExprKind kind = choose.OneOf({kLT, kLT, kLE, kGT, kGE, kEQ, kEQ, kNE});
  if (depth > 0 && !data_type.is_bool() && choose.OneIn(3)) {
    const Expr value = Value(data_type, depth - 1);
    return Binary(kind, value, choose.OneIn(2) ? Number(data_type) : Leaf(data_type));
  }
  const Bounded index = Integer(choose.Below(depth + 2));
  if (choose.OneIn(4)) return Binary(kind, index.expr, Integer(choose.Below(2)).expr);
  const auto near = [](int64_t end) { return static_cast<int>(std::clamp<int64_t>(end, -9, 20)); };
  return Binary(kind, index.expr, Literal(choose.Between(near(index.low), near(index.high))));
}

Expr Expressions::Number(Type type) {
  const int sign = !type.is_bool() && type.code != ir::TypeCode::kUInt && choose.Uses(kNegatives, 3) ? -1 : 1;
  const Type element = type.element();
  const Expr number = type.is_float() ? ir::FloatImm(element, sign * choose.OneOf({1.0, 2.0, 3.0, 0.5, 1.5, 0.1}))
                      : type.is_bool() || choose.OneIn(8)
                          ? ir::IntImm(element, choose.Below(2))
                          : ir::IntImm(element, int64_t{sign} * choose.OneOf({1, 2, 2, 3, 4, 5, 7, 8, 100, 127}));
  return type.is_scalar() ? number : ir::Broadcast(number, type.lanes);
}

Expr Expressions::VectorLeaf(Type type) {
  if (!scope.readable.empty() && !choose.OneIn(4)) {
    const ir::Buffer buffer = choose.OneOf(scope.readable);
    if (!buffer->shape.empty() && ir::AsInt(buffer->shape.back()) >= type.lanes)
      return As(type, ir::Load(AccessTo(buffer, type.lanes)));
  }
  if (choose.OneIn(2)) return ir::Broadcast(Leaf(type.element()), type.lanes);
  const Expr ramp = ir::Ramp(Integer(1).expr, Literal(choose.OneOf({1, 1, 2, 3, -1})), type.lanes);
  if (!choose.Has(kDivision)) return As(type, ramp);
  return As(type, Binary(choose.OneOf({kFloorDiv, kFloorMod}), ramp, ir::Constant(ramp->type, choose.Between(2, 8))));
}

Expr Expressions::Leaf(Type type) {
  if (!type.is_scalar()) return VectorLeaf(type);
  if (!scope.values.empty() && choose.OneIn(3)) return As(type, choose.OneOf(scope.values));
  if (scope.readable.empty() || choose.OneIn(4)) return As(type, Integer(choose.Below(4)).expr);
  const ir::Buffer buffer = choose.OneOf(scope.readable);
  if (!choose.Uses(kGuards, 3)) return As(type, ir::Load(AccessTo(buffer)));
  const auto [access, is_inside] = Stray(buffer);
  return IfThenElse(is_inside, As(type, ir::Load(access)), Number(type));
}

Expr Expressions::Value(Type type, int depth) {
  if (depth == 0) return Leaf(type);
  if (type == Type::Bool() && choose.OneIn(2)) return Condition(depth - 1);
  if (choose.Uses(kMixedTypes, 4)) return As(type, Value(AnyType().WithLanes(type.lanes), depth - 1));
  return Operate(Value(type, depth - 1), depth);
}

Expr Expressions::Operate(const Expr& value, int depth) {
  const Type type = value->type;
  const auto other = [&] {
    return choose.OneIn(3) ? Number(type) : choose.OneIn(8) ? value : Value(type, choose.Below(depth));
  };
  if (type.is_bool()) return Binary(choose.OneOf({kAnd, kOr}), value, other());
  if (choose.Uses(kSelects, 4)) {
    const Expr rival = other();
    if (choose.OneIn(3)) return ir::Select(Binary(choose.OneOf({kLT, kGE, kEQ}), value, rival), value, other());
    return choose.OneIn(2) ? ir::Select(Condition(1), value, rival) : IfThenElse(Condition(1), value, rival);
  }
  if (!type.is_scalar() && choose.OneIn(6)) {
    std::vector<int> picks(type.lanes);
    for (int& pick : picks) pick = choose.Below(2 * picks.size());
    return ir::Shuffle({value, other()}, picks);
  }
  if (choose.Uses(kMinMax, 4)) return Binary(choose.OneOf({kMin, kMax}), value, other());
  if (choose.OneIn(2)) {
    if (Expr special = type.is_float() ? OperateOnFloat(value, depth) : OperateOnInteger(value, depth)) return special;
  }
  return Binary(choose.OneOf({kAdd, kAdd, kSub, kMul}), value, other());
}

Expr Expressions::OperateOnInteger(const Expr& a, int depth) {
  const Type type = a->type;
  if (choose.Uses(kBits, 2)) {
    if (choose.OneIn(8)) return ir::Operation(kBitwiseNot, type, {a});
    if (choose.OneIn(2)) return Binary(choose.OneOf({kLShift, kRShift}), a, ir::Constant(type, choose.Between(1, 5)));
    return Binary(choose.OneOf({kBitwiseAnd, kBitwiseOr, kBitwiseXor}), a, choose.OneIn(2) ? Number(type) : Leaf(type));
  }
  if (!choose.Has(kDivision)) return nullptr;
  const ir::ExprKind kind =
      choose.Uses(kTruncation, 2) ? choose.OneOf({kDiv, kMod}) : choose.OneOf({kFloorDiv, kFloorMod});
  if (type.is_scalar() && choose.Uses(kGuards, 2)) {
    const Expr divisor = Value(type, choose.Below(depth));
    const Expr quotient = Binary(kind, a, divisor);
    return IfThenElse(Binary(choose.OneOf({kNE, kGT}), divisor, ir::Constant(type, 0)),
                      choose.OneIn(3) ? Binary(kAdd, quotient, quotient) : quotient, Number(type));
  }
  const int64_t sign = type.is_signed() && choose.Uses(kNegatives, 4) ? -1 : 1;
  return Binary(kind, a, ir::Constant(type, sign * choose.Between(2, 8)));
}

Expr Expressions::OperateOnFloat(const Expr& a, int depth) {
  const Type type = a->type;
  const auto call = [&](Builtin builtin, const Expr& x) { return ir::Call(type, builtin, {x}); };
  if (choose.Uses(kDivision, 2)) {
    return Binary(kDiv, a,
                  choose.OneIn(2)
                      ? Number(type)
                      : Binary(kAdd, call(Builtin::kFabs, Value(type, choose.Below(depth))), ir::Constant(type, 1)));
  }
  if (!choose.Has(kMath)) return nullptr;
  using enum Builtin;
  if (choose.OneIn(5)) return call(kSqrt, call(kFabs, a));
  return call(choose.OneOf({kFloor, kCeil, kTrunc, kRound, kNearbyint, kFabs, kSigmoid, kTanh, kSin, kAtan}), a);
}

Expr As(Type type, const Expr& value) {
  if (value->type == type) return value;
  const bool may_be_negative = value->type.is_float() && type.code == ir::TypeCode::kUInt;
  return ir::Cast(type, may_be_negative ? ir::Cast(Type::Int(32).WithLanes(type.lanes), value) : value);
}

Expr IfThenElse(const Expr& condition, const Expr& then_value, const Expr& else_value) {
  return ir::Call(then_value->type, Builtin::kIfThenElse, {condition, then_value, else_value});
}

ir::Stmt Loop(const ir::Var& var, const Expr& extent, ir::Stmt body, ir::ForKind kind) {
  return ir::MakeStmt(ir::For{var, ir::IntImm(var->type, 0), extent, std::move(body), kind});
}

ir::Module ModuleOf(std::vector<ir::Param> params, ir::Stmt body) {
  using Kind = ir::Annotation::Kind;
  const ir::Annotation yes{Kind::kBool, ir::IntImm(Type::Bool(), 1)};
  const ir::Annotations attrs{
      {"global_symbol", {Kind::kString, ir::StringImm("main")}}, {"s_tir", yes}, {"tirx.noalias", yes}};
  return {"program.py", {{"main", std::move(params), {}, attrs, std::move(body)}}};
}

}  // namespace tircheck::fuzz
