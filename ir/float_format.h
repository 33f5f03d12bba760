// The bit layout of each floating-point type, and conversions through double, which holds every value of them all.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "ir/type.h"

namespace tircheck::ir {

struct FloatFormat {
  /// Which patterns are not finite numbers.
  enum class Special : uint8_t {
    kIeee,          // the highest exponent holds the infinities and NaNs
    kAllOnesNan,    // no infinity; NaN has every exponent and mantissa bit set
    kMinusZeroNan,  // no infinity and no negative zero, whose pattern is NaN
    kExponentOnly,  // no sign, no zero and no infinity; NaN has every bit set
  };
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Special special;
  double largest;

  /// The largest relative error of one rounding.
  double unit_roundoff() const { return std::bit_cast<double>(int64_t{1022 - mantissa_bits} << 52); }
  /// The spacing of the subnormal numbers.
  double smallest() const {
    return std::bit_cast<double>(mantissa_bits == 52 ? 1 : int64_t{1024 - bias - mantissa_bits} << 52);
  }

  /// To nearest, ties to even. Past the range it gives infinity, or NaN in a format without one, as ml_dtypes does.
  /// Not for float64, which needs no rounding.
  double Round(double value) const {
    if (special == Special::kExponentOnly) return RoundToPowerOfTwo(value);
    // Adding a number whose last place is the target's last place makes the hardware round there.
    const int64_t exponent = std::bit_cast<int64_t>(value) >> 52 & 0x7ff;
    const int64_t clamped = exponent < 1024 - bias ? 1024 - bias : exponent > 1300 ? 1300 : exponent;
    const auto shifter = std::bit_cast<double>((clamped + 52 - mantissa_bits) << 52 | int64_t{1} << 51);
    const double rounded = std::copysign((value + shifter) - shifter, value);
    const double beyond =
        special == Special::kIeee ? std::copysign(HUGE_VAL, value) : std::numeric_limits<double>::quiet_NaN();
    if (std::abs(rounded) > largest) return beyond;
    return special == Special::kMinusZeroNan ? rounded + 0.0 : rounded;
  }

  /// Both keep the payload of a NaN, so that bits which merely pass through a float survive.
  double Decode(uint64_t bits) const;
  /// `value` must be one of the format's.
  uint64_t Encode(double value) const;

 private:
  double RoundToPowerOfTwo(double value) const;
};

const FloatFormat& FormatOf(Type type);

}  // namespace tircheck::ir
