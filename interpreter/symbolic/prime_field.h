// Arithmetic modulo a random prime of 60 bits. Elements are held in Montgomery's form, so a product needs no division.
#pragma once

#include <cstdint>

namespace tircheck::interpreter {

class PrimeField {
 public:
  /// The seed draws the prime. Under a fixed one, some pair of literals would be equal in every run.
  explicit PrimeField(uint64_t seed);

  /// Of any 60 bits.
  uint64_t Reduce(uint64_t a) const {
    const auto less = static_cast<int64_t>(a - prime_);
    return less < 0 ? a : less;
  }
  uint64_t Add(uint64_t a, uint64_t b) const { return Reduce(a + b); }
  uint64_t Negate(uint64_t a) const { return Reduce(prime_ - a); }
  uint64_t Multiply(uint64_t a, uint64_t b) const {
    const unsigned __int128 product = static_cast<unsigned __int128>(a) * b;
    const uint64_t multiple = static_cast<uint64_t>(product) * negated_inverse_;
    return Reduce(static_cast<uint64_t>((product + static_cast<unsigned __int128>(multiple) * prime_) >> 64));
  }
  uint64_t Power(uint64_t base, uint64_t exponent) const;
  uint64_t Invert(uint64_t a) const { return Power(a, prime_ - 2); }

  uint64_t FromInteger(uint64_t value) const { return Multiply(value, radix_squared_); }
  /// Exactly. It must be finite.
  uint64_t FromReal(double value) const;

 private:
  void SetModulus(uint64_t odd);
  bool IsPrime() const;

  uint64_t prime_ = 0;
  uint64_t negated_inverse_ = 0;
  uint64_t radix_squared_ = 0;
};

}  // namespace tircheck::interpreter
