#include "ir/script/value.h"

#include <fmt/core.h>

#include <array>

#include "ir/arithmetic.h"
#include "ir/error.h"
#include "ir/limits.h"

namespace tircheck::ir::script {
namespace {

[[noreturn]] void WrongKind(const Value& value, std::string_view expected) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"None", "a bool", "an integer", "a float", "a string", "a tuple", "a dict", "a slice", "the name ", "a function",
       "a type", "a target", "an expression", "a buffer", "a variable", "a region", "a reducer"});
  static_assert(kNames.size() == static_cast<size_t>(Value::Kind::kReducer) + 1);
  throw ScriptError(fmt::format("expected {}, found {}{}", expected, kNames[static_cast<size_t>(value.kind)],
                                value.kind == Value::Kind::kPath ? value.text : ""));
}

/// The start and the length of an index or a slice on an axis of this extent.
Range RangeOf(const Value& index, const Expr& extent) {
  if (index.kind != Value::Kind::kSlice) {
    const Expr start = index.ToExpr();
    if (start->kind == ExprKind::kRamp && AsInt(start->operands[1]) == 1) {
      return {start->operands[0], IntImm(start->type.element(), start->type.lanes)};
    }
    return {start, IntImm(start->type.element(), 1)};
  }
  const Expr stop = index.items[1].is_none() ? extent : index.items[1].ToExpr();
  const Expr start = index.items[0].is_none() ? Constant(stop->type, 0) : index.items[0].ToExpr();
  return {start, Distance(start, stop)};
}

Expr IndexOf(const Value& index, const Expr& extent) {
  if (index.kind != Value::Kind::kSlice) return index.ToExpr();
  const Range range = RangeOf(index, extent);
  const auto step = index.items[2].is_none() ? 1 : AsInt(index.items[2].ToExpr());
  const auto length = AsInt(range.extent);
  const auto is_small = [](auto number) { return number && *number != 0 && std::abs(*number / 2) < INT32_MAX; };
  if (!is_small(step) || !is_small(length))
    throw ScriptError("a slice that is loaded or stored needs a constant length");
  const int64_t lanes = (*length + *step - (*step > 0 ? 1 : -1)) / *step;
  if (lanes < 1 || lanes > kMaxVectorLanes) throw ScriptError(fmt::format("a slice has {} lanes", lanes));
  return lanes == 1 ? range.min : Ramp(range.min, IntImm(range.min->type, *step), static_cast<int>(lanes));
}

/// Converts each item of a region with the extent of its axis.
template <typename Convert>
auto EachAxis(const Value& region, Convert convert) {
  const std::vector<Expr>& shape = region.buffer->shape;
  std::vector<decltype(convert(region, Expr()))> result;
  for (size_t i = 0; i < region.items.size(); ++i) {
    result.push_back(convert(region.items[i], i < shape.size() ? shape[i] : IntImm(Type::Int(32), 1)));
  }
  return result;
}

}  // namespace

bool IsOneCell(const Value& value) {
  return value.kind == Value::Kind::kBuffer && value.buffer->shape.size() == 1 && AsInt(value.buffer->shape[0]) == 1;
}

Expr Value::ToExpr() const {
  switch (kind) {
    case Kind::kExpr:
      return expr;
    case Kind::kBool:
      return ToExpr(Type::Bool());
    case Kind::kInt:
      return ToExpr(integer > INT64_MAX ? Type::UInt(64)
                                        : Type::Int(integer == static_cast<int32_t>(integer) ? 32 : 64));
    case Kind::kFloat:
      return FloatImm(Type::Float(32), real);
    case Kind::kString:
      return StringImm(text);
    case Kind::kScalar:
    case Kind::kRegion:
      return Load(ToAccess());
    default:
      if (IsOneCell(*this)) return Load(ToAccess());
      WrongKind(*this, "an expression");
  }
}

Expr Value::ToExpr(Type wanted) const {
  if (is_number() && wanted.is_float()) return Convert(wanted, FloatImm(wanted.element(), as_real()));
  const bool is_whole = kind == Kind::kInt || kind == Kind::kBool;
  const __int128 highest = static_cast<uint64_t>(wanted.highest());
  if (is_whole && (wanted.is_integer() || wanted.is_bool()) && integer >= wanted.lowest() && integer <= highest) {
    return Constant(wanted, static_cast<int64_t>(integer));
  }
  if (is_whole && (integer > UINT64_MAX || integer < INT64_MIN))
    throw ScriptError("an integer needs more than 64 bits");
  return Convert(wanted, ToExpr());
}

Expr Value::ToArgument() const { return kind == Kind::kBuffer ? BufferArgument(buffer) : ToExpr(); }

int Value::ToInt() const {
  const auto number = kind == Kind::kInt || kind == Kind::kBool || kind == Kind::kExpr ? AsInt(ToExpr()) : std::nullopt;
  if (!number || *number != static_cast<int>(*number)) WrongKind(*this, "a small integer literal");
  return static_cast<int>(*number);
}

const std::string& Value::ToText() const {
  if (kind == Kind::kExpr && expr->kind == ExprKind::kStringImm) return expr->As<StringImmNode>()->value;
  if (kind != Kind::kString) WrongKind(*this, "a string");
  return text;
}

Value Value::ToType() const {
  if (kind == Kind::kType) return *this;
  if (is_none()) return Of(Type::Void());
  if (kind != Kind::kString && kind != Kind::kPath) WrongKind(*this, "a type");
  if (const auto parsed = ParseType(kind == Kind::kPath && text.starts_with("T.") ? text.substr(2) : text))
    return Of(*parsed);
  if (kind == Kind::kPath) throw Unsupported("the type " + text);
  throw ScriptError(fmt::format("'{}' is not a dtype", text));
}

std::vector<Value> Value::ToItems() const { return kind == Kind::kSequence ? items : std::vector<Value>{*this}; }

Access Value::ToAccess() const {
  if (kind == Kind::kScalar || IsOneCell(*this)) return {buffer, {IntImm(Type::Int(32), 0)}};
  if (kind == Kind::kExpr && expr->kind == ExprKind::kLoad) return expr->As<AccessNode>()->access;
  if (kind != Kind::kRegion) WrongKind(*this, "an element of a buffer");
  return {buffer, EachAxis(*this, IndexOf)};
}

Region Value::ToRegion() const {
  if (kind == Kind::kRegion) return {buffer, EachAxis(*this, RangeOf)};
  if (kind != Kind::kBuffer && kind != Kind::kScalar) WrongKind(*this, "a region of a buffer");
  Region whole{buffer, {}};
  for (const Expr& extent : buffer->shape) whole.ranges.push_back({Constant(extent->type, 0), extent});
  return whole;
}

Annotation Value::ToAnnotation() const {
  using A = Annotation::Kind;
  Annotation result{kind == Kind::kSequence ? A::kList : kind == Kind::kDict ? A::kMap : A::kTarget};
  switch (kind) {
    case Kind::kBool:
      return {A::kBool, ToExpr()};
    case Kind::kInt:
      return {A::kInt, ToExpr(Type::Int(64))};
    case Kind::kFloat:
      return {A::kFloat, ToExpr(Type::Float(64))};
    case Kind::kString:
      return {A::kString, ToExpr()};
    case Kind::kExpr:
    case Kind::kBuffer:
      return {A::kExpr, ToArgument()};
    case Kind::kSequence:
      for (const Value& item : items) result.items.emplace_back("", item.ToAnnotation());
      return result;
    case Kind::kTarget:
    case Kind::kDict:
      for (size_t i = 0; i < items.size(); i += 2) {
        if (items[i].kind == Kind::kString) result.items.emplace_back(items[i].text, items[i + 1].ToAnnotation());
      }
      return result;
    default:
      return {};
  }
}

const Value& Arguments::Optional(size_t position, std::string_view name) const {
  static const Value kNone;
  if (position < positional.size()) return positional[position];
  for (const auto& [key, value] : keywords) {
    if (key == name) return value;
  }
  return kNone;
}

const Value& Arguments::Required(size_t position, std::string_view name) const {
  const Value& value = Optional(position, name);
  if (value.is_none()) throw ScriptError(fmt::format("{} lacks its argument number {}", callee, position + 1));
  return value;
}

}  // namespace tircheck::ir::script
