// The normal form of sums and products over the integers.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "ir/expr.h"

namespace tircheck::smt {

/// The numbers of its atoms in rising order, a power's repeated. What an atom is, is the caller's business.
class Monomial {
 public:
  using value_type = int;

  Monomial() = default;
  Monomial(std::initializer_list<int> atoms) { std::ranges::copy(atoms, std::back_inserter(*this)); }

  const int* begin() const { return atoms_.data(); }
  const int* end() const { return atoms_.data() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int operator[](size_t i) const { return atoms_[i]; }
  /// Throws Unsupported past the highest degree.
  void push_back(int atom);
  /// `factors` must go into it.
  Monomial Without(const Monomial& factors) const;

  bool operator==(const Monomial& other) const { return size_ == other.size_ && atoms_ == other.atoms_; }
  bool operator<(const Monomial& other) const { return std::ranges::lexicographical_compare(*this, other); }

 private:
  std::array<int, 9> atoms_ = {};
  uint32_t size_ = 0;
};

/// Arithmetic is exact. It throws Unsupported where a coefficient would leave int64, or the terms grow too many.
class Polynomial {
 public:
  Polynomial(int64_t constant = 0);  // NOLINT(google-explicit-constructor)
  static Polynomial Of(const Monomial& monomial, int64_t coefficient = 1);

  /// In rising order. No coefficient is zero.
  const std::vector<std::pair<Monomial, int64_t>>& terms() const { return terms_; }
  int64_t constant() const { return !terms_.empty() && terms_[0].first.empty() ? terms_[0].second : 0; }
  /// Its atom if it is nothing else, and otherwise -1.
  int AsAtom() const {
    return terms_.size() == 1 && terms_[0].second == 1 && terms_[0].first.size() == 1 ? terms_[0].first[0] : -1;
  }
  std::optional<int64_t> AsConstant() const;
  /// The terms that `divisor` goes into, divided by it. Zero unless the divisor is a single term.
  Polynomial WholePart(const Polynomial& divisor) const;
  /// With the constant last, and subtractions where they read better.
  ir::Expr ToExpr(ir::Type type, const std::vector<ir::Expr>& atoms) const;

  void Add(const Monomial& monomial, int64_t coefficient);
  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(Polynomial a, const Polynomial& b);
  bool operator==(const Polynomial&) const = default;
  bool operator<(const Polynomial& other) const;

 private:
  std::vector<std::pair<Monomial, int64_t>> terms_;
};

constexpr auto FloorDiv(auto a, auto b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

}  // namespace tircheck::smt
