// The type of a value: TVM's dtype, with pointers and strings as `handle`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tircheck::ir {

/// The numbers are DLPack's, which the packed ABI compares.
enum class TypeCode : uint8_t {
  kInt = 0,
  kUInt = 1,
  kFloat = 2,
  kHandle = 3,
  kBFloat = 4,
  kBool = 6,
  kE3M4 = 7,
  kE4M3 = 8,
  kE4M3B11Fnuz = 9,
  kE4M3Fn = 10,
  kE4M3Fnuz = 11,
  kE5M2 = 12,
  kE5M2Fnuz = 13,
  kE8M0Fnu = 14,
  kVoid = 255,
};

struct Type {
  TypeCode code = TypeCode::kVoid;
  uint8_t bits = 0;
  uint16_t lanes = 1;

  static constexpr Type Int(int bits) { return {TypeCode::kInt, static_cast<uint8_t>(bits)}; }
  static constexpr Type UInt(int bits) { return {TypeCode::kUInt, static_cast<uint8_t>(bits)}; }
  static constexpr Type Float(int bits) { return {TypeCode::kFloat, static_cast<uint8_t>(bits)}; }
  static constexpr Type Bool() { return {TypeCode::kBool, 8}; }
  static constexpr Type Handle() { return {TypeCode::kHandle, 64}; }
  static constexpr Type Void() { return {}; }

  constexpr bool is_void() const { return code == TypeCode::kVoid; }
  constexpr bool is_bool() const { return code == TypeCode::kBool; }
  constexpr bool is_handle() const { return code == TypeCode::kHandle; }
  constexpr bool is_signed() const { return code == TypeCode::kInt; }
  constexpr bool is_integer() const { return code == TypeCode::kInt || code == TypeCode::kUInt; }
  constexpr bool is_float() const { return !is_integer() && !is_bool() && !is_handle() && !is_void(); }
  constexpr bool is_scalar() const { return lanes == 1; }
  /// Overflow is undefined in int32 and int64. Every other integer type wraps.
  constexpr bool traps() const { return is_signed() && bits >= 32; }

  constexpr Type WithLanes(int count) const { return {code, bits, static_cast<uint16_t>(count)}; }
  constexpr Type element() const { return WithLanes(1); }
  /// Storage of one lane. As in TVM's LLVM back end, an integer narrower than a byte takes a whole one.
  constexpr int element_bytes() const { return bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8; }

  /// The range of an integer or bool type. The highest uint64 is -1: all 64 bits.
  constexpr int64_t lowest() const { return is_signed() ? -highest() - 1 : 0; }
  constexpr int64_t highest() const {
    const int value_bits = is_bool() ? 1 : bits - (is_signed() ? 1 : 0);
    return static_cast<int64_t>(value_bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << value_bits) - 1);
  }

  constexpr bool operator==(const Type&) const = default;
};

/// The hardware factor of scalable vectors that programs are read with: that of 256-bit SVE, or of 128-bit RVV.
constexpr int kVscale = 2;

/// Reads TVM's spelling, such as "float16x4". Throws Unsupported for a dtype that TVM has and we do not model.
std::optional<Type> ParseType(std::string_view name);
std::string ToString(Type type);

}  // namespace tircheck::ir
