#include "ir/float_format.h"

#include <algorithm>
#include <array>

namespace tircheck::ir {
namespace {

using enum FloatFormat::Special;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr uint64_t Ones(int count) { return (uint64_t{1} << count) - 1; }

}  // namespace

const FloatFormat& FormatOf(Type type) {
  static constexpr FloatFormat kHalf{5, 10, 15, kIeee, 65504};
  static constexpr FloatFormat kSingle{8, 23, 127, kIeee, std::numeric_limits<float>::max()};
  static constexpr FloatFormat kDouble{11, 52, 1023, kIeee, std::numeric_limits<double>::max()};
  static constexpr FloatFormat kBrain{8, 7, 127, kIeee, 0x1.fep127};
  // In the order of their type codes.
  static constexpr auto kEightBit = std::to_array<FloatFormat>({
      {3, 4, 3, kIeee, 15.5},
      {4, 3, 7, kIeee, 240},
      {4, 3, 11, kMinusZeroNan, 30},
      {4, 3, 7, kAllOnesNan, 448},
      {4, 3, 8, kMinusZeroNan, 240},
      {5, 2, 15, kIeee, 57344},
      {5, 2, 16, kMinusZeroNan, 57344},
      {8, 0, 127, kExponentOnly, 0x1p127},
  });
  if (type.code == TypeCode::kFloat) return type.bits == 32 ? kSingle : type.bits == 16 ? kHalf : kDouble;
  if (type.code == TypeCode::kBFloat) return kBrain;
  return kEightBit.at(static_cast<size_t>(type.code) - static_cast<size_t>(TypeCode::kE3M4));
}

double FloatFormat::RoundToPowerOfTwo(double value) const {
  if (!(value > 0) || std::isinf(value)) return kNan;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  const double power = std::ldexp(1.0, std::max(fraction >= 0.75 ? exponent : exponent - 1, -bias));
  return power > largest ? kNan : power;
}

double FloatFormat::Decode(uint64_t bits) const {
  if (mantissa_bits == 52) return std::bit_cast<double>(bits);
  const uint64_t mantissa = bits & Ones(mantissa_bits);
  const uint64_t exponent = bits >> mantissa_bits & Ones(exponent_bits);
  const bool is_top = exponent == Ones(exponent_bits);
  if (special == kExponentOnly) return is_top ? kNan : std::ldexp(1.0, static_cast<int>(exponent) - bias);
  const uint64_t sign = bits >> (mantissa_bits + exponent_bits) & 1;
  if (special == kMinusZeroNan && sign == 1 && exponent == 0 && mantissa == 0) return kNan;
  if (exponent == 0) return (sign == 1 ? -1 : 1) * static_cast<double>(mantissa) * smallest();
  const bool is_special = is_top && (special == kIeee || (special == kAllOnesNan && mantissa == Ones(mantissa_bits)));
  return std::bit_cast<double>(sign << 63 | (is_special ? 0x7ff : exponent + 1023 - bias) << 52 |
                               mantissa << (52 - mantissa_bits));
}

uint64_t FloatFormat::Encode(double value) const {
  const auto wide = std::bit_cast<uint64_t>(value);
  if (mantissa_bits == 52) return wide;
  const int width = mantissa_bits + exponent_bits;
  const uint64_t sign = special == kExponentOnly ? 0 : wide >> 63 << width;
  const uint64_t mantissa = (wide & Ones(52)) >> (52 - mantissa_bits);
  if (!std::isfinite(value)) {
    if (special == kMinusZeroNan) return uint64_t{1} << width;
    if (special != kIeee) return sign | Ones(width);
    const uint64_t payload = std::isnan(value) && mantissa == 0 ? uint64_t{1} << (mantissa_bits - 1) : mantissa;
    return sign | Ones(exponent_bits) << mantissa_bits | payload;
  }
  const int64_t exponent = static_cast<int64_t>(wide >> 52 & 0x7ff) - 1023 + bias;
  if (exponent < 1 && special != kExponentOnly) return sign | static_cast<uint64_t>(std::abs(value) / smallest());
  return sign | static_cast<uint64_t>(exponent) << mantissa_bits | mantissa;
}

}  // namespace tircheck::ir
