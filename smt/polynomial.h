// The normal form of sums and products over the integers.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/expr.h"

namespace tircheck::smt {

/// The numbers of its atoms in rising order, a power's repeated. What an atom is, is the caller's business.
using Monomial = std::vector<int>;

/// Arithmetic is exact. It throws Unsupported where a coefficient would leave int64, or the terms grow too many.
class Polynomial {
 public:
  Polynomial(int64_t constant = 0);  // NOLINT(google-explicit-constructor)
  static Polynomial Of(const Monomial& monomial, int64_t coefficient = 1);

  /// No coefficient is zero.
  const std::map<Monomial, int64_t>& terms() const { return terms_; }
  std::optional<int64_t> AsConstant() const;
  /// The terms that `divisor` goes into, divided by it. Zero unless the divisor is a single term.
  Polynomial WholePart(const Polynomial& divisor) const;
  /// With the constant last, and subtractions where they read better.
  ir::Expr ToExpr(ir::Type type, const std::vector<ir::Expr>& atoms) const;

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * -1; }
  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const { return terms_ < other.terms_; }

 private:
  void Add(const Monomial& monomial, int64_t coefficient);

  std::map<Monomial, int64_t> terms_;
};

}  // namespace tircheck::smt
