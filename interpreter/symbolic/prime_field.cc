#include "interpreter/symbolic/prime_field.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "interpreter/word.h"

namespace tircheck::interpreter {

PrimeField::PrimeField(uint64_t seed) {
  for (uint64_t draw = 0; draw == 0 || !IsPrime(); ++draw) SetModulus(Mix(seed, draw) >> 4 | uint64_t{1} << 59 | 1);
}

void PrimeField::SetModulus(uint64_t odd) {
  prime_ = odd;
  // Each of Newton's steps doubles the number of right bits.
  uint64_t inverse = odd;
  for (int step = 0; step < 5; ++step) inverse *= 2 - odd * inverse;
  negated_inverse_ = -inverse;
  const uint64_t radix = -odd % odd;
  radix_squared_ = static_cast<uint64_t>(static_cast<unsigned __int128>(radix) * radix % odd);
}

/// Miller and Rabin's test, which these bases make certain below 2^64.
bool PrimeField::IsPrime() const {
  static constexpr std::array<uint64_t, 12> kBases{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
  const int twos = std::countr_zero(prime_ - 1);
  const uint64_t one = FromInteger(1);
  return std::ranges::all_of(kBases, [&](uint64_t base) {
    uint64_t x = Power(FromInteger(base), (prime_ - 1) >> twos);
    bool passes = x == one;
    for (int i = 0; i < twos; ++i, x = Multiply(x, x)) passes |= x == Negate(one);
    return passes;
  });
}

uint64_t PrimeField::Power(uint64_t base, uint64_t exponent) const {
  uint64_t result = FromInteger(1);
  for (; exponent != 0; exponent /= 2, base = Multiply(base, base)) {
    if (exponent % 2 == 1) result = Multiply(result, base);
  }
  return result;
}

uint64_t PrimeField::FromReal(double value) const {
  int exponent = 0;
  const auto mantissa = static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  exponent -= 53;
  const uint64_t scale = Power(FromInteger(exponent < 0 ? (prime_ + 1) / 2 : 2), std::abs(exponent));
  const uint64_t size = Multiply(FromInteger(mantissa), scale);
  return value < 0 ? Negate(size) : size;
}

}  // namespace tircheck::interpreter
