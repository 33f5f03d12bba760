#include "ir/type.h"

#include <array>
#include <charconv>
#include <utility>

#include "ir/error.h"
#include "ir/limits.h"

namespace tircheck::ir {
namespace {

// A name comes before any other that it starts with.
constexpr std::array<std::pair<std::string_view, Type>, 14> kNamed{{
    {"float32", Type::Float(32)},
    {"bool", Type::Bool()},
    {"handle", Type::Handle()},
    {"float16", Type::Float(16)},
    {"float64", Type::Float(64)},
    {"bfloat16", {TypeCode::kBFloat, 16}},
    {"float8_e3m4", {TypeCode::kE3M4, 8}},
    {"float8_e4m3b11fnuz", {TypeCode::kE4M3B11Fnuz, 8}},
    {"float8_e4m3fnuz", {TypeCode::kE4M3Fnuz, 8}},
    {"float8_e4m3fn", {TypeCode::kE4M3Fn, 8}},
    {"float8_e4m3", {TypeCode::kE4M3, 8}},
    {"float8_e5m2fnuz", {TypeCode::kE5M2Fnuz, 8}},
    {"float8_e5m2", {TypeCode::kE5M2, 8}},
    {"float8_e8m0fnu", {TypeCode::kE8M0Fnu, 8}},
}};

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

int ConsumeNumber(std::string_view& text) {
  int number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

std::optional<Type> ConsumeElement(std::string_view& text) {
  const bool is_unsigned = Consume(text, "uint");
  if (is_unsigned || Consume(text, "int")) {
    const int bits = text.empty() ? 32 : ConsumeNumber(text);
    if (bits < 1 || bits > 64) return std::nullopt;
    return is_unsigned ? Type::UInt(bits) : Type::Int(bits);
  }
  for (const auto& [name, type] : kNamed) {
    if (Consume(text, name)) return type;
  }
  if (text == "float" && Consume(text, "float")) return Type::Float(32);
  return std::nullopt;
}

}  // namespace

std::optional<Type> ParseType(std::string_view name) {
  if (name.empty() || name == "void") return Type::Void();
  std::string_view rest = name;
  const std::optional<Type> element = ConsumeElement(rest);
  if (element && rest.empty()) return element;
  if (rest.starts_with("float4_") || rest.starts_with("float6_") || rest.starts_with("custom[")) {
    throw Unsupported("the type " + std::string(name));
  }
  const int scale = Consume(rest, "xvscale") ? kVscale : 1;
  if (!element || !Consume(rest, "x")) return std::nullopt;
  const int64_t lanes = int64_t{scale} * ConsumeNumber(rest);
  if (lanes < 1 || lanes > kMaxVectorLanes || !rest.empty()) return std::nullopt;
  return element->WithLanes(static_cast<int>(lanes));
}

std::string ToString(Type type) {
  if (type.is_void()) return "void";
  std::string name = (type.is_signed() ? "int" : "uint") + std::to_string(type.bits);
  for (const auto& [known, element] : kNamed) {
    if (element == type.element()) name = known;
  }
  return type.is_scalar() ? name : name + "x" + std::to_string(type.lanes);
}

}  // namespace tircheck::ir
