#include "smt/polynomial.h"

#include <algorithm>

#include "ir/error.h"

namespace tircheck::smt {
namespace {

constexpr size_t kMostTerms = 256;

/// The lowest int64 is left out, so that every coefficient has a negation.
int64_t Narrow(__int128 value) {
  if (value > INT64_MAX || value <= INT64_MIN) throw Unsupported("a coefficient beyond 64 bits");
  return static_cast<int64_t>(value);
}

}  // namespace

void Monomial::push_back(int atom) {
  if (size_ == atoms_.size()) throw Unsupported("so large a polynomial");
  atoms_[size_++] = atom;
}

Monomial Monomial::Without(const Monomial& factors) const {
  Monomial left;
  std::ranges::set_difference(*this, factors, std::back_inserter(left));
  return left;
}

Polynomial::Polynomial(int64_t constant) { Add({}, constant); }

Polynomial Polynomial::Of(const Monomial& monomial, int64_t coefficient) {
  Polynomial result;
  result.Add(monomial, coefficient);
  return result;
}

void Polynomial::Add(const Monomial& monomial, int64_t coefficient) {
  if (coefficient == 0) return;
  const auto term = std::ranges::partition_point(terms_, [&](const auto& other) { return other.first < monomial; });
  if (term == terms_.end() || term->first != monomial) {
    if (terms_.size() == kMostTerms) throw Unsupported("so large a polynomial");
    terms_.emplace(term, monomial, Narrow(coefficient));
  } else if (term->second = Narrow(__int128{term->second} + coefficient); term->second == 0) {
    terms_.erase(term);
  }
}

bool Polynomial::operator<(const Polynomial& other) const {
  return std::ranges::lexicographical_compare(terms_, other.terms_, [](const auto& a, const auto& b) {
    return a.first == b.first ? a.second < b.second : a.first < b.first;
  });
}

std::optional<int64_t> Polynomial::AsConstant() const {
  if (terms_.empty()) return 0;
  return terms_.rbegin()->first.empty() ? std::optional(terms_.begin()->second) : std::nullopt;
}

Polynomial Polynomial::WholePart(const Polynomial& divisor) const {
  Polynomial whole;
  if (divisor.terms_.size() != 1) return whole;
  const auto& [factors, scale] = *divisor.terms_.begin();
  for (const auto& [monomial, coefficient] : terms_) {
    if (coefficient % scale != 0 || !std::ranges::includes(monomial, factors)) continue;
    whole.Add(monomial.Without(factors), coefficient / scale);
  }
  return whole;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms_) a.Add(monomial, coefficient);
  return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
  for (const auto& [monomial, coefficient] : b.terms_) a.Add(monomial, -coefficient);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  product.terms_.reserve(std::max(a.terms_.size(), b.terms_.size()));
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      Monomial both;
      std::ranges::merge(left, right, std::back_inserter(both));
      product.Add(both, Narrow(__int128{x} * y));
    }
  }
  return product;
}

ir::Expr Polynomial::ToExpr(ir::Type type, const std::vector<ir::Expr>& atoms) const {
  using enum ir::ExprKind;
  std::vector<std::pair<Monomial, int64_t>> ordered(terms_.begin(), terms_.end());
  std::ranges::stable_sort(ordered, {},
                           [](const auto& term) { return std::pair(term.second < 0, term.first.empty()); });
  ir::Expr sum;
  for (const auto& [monomial, coefficient] : ordered) {
    ir::Expr term;
    const auto times = [&](const ir::Expr& factor) {
      term = term ? ir::Operation(kMul, type, {term, factor}) : factor;
    };
    for (const int atom : monomial) times(atoms[atom]);
    const bool subtracts = sum && coefficient < 0;
    if (const int64_t factor = subtracts ? -coefficient : coefficient; factor != 1 || !term)
      times(ir::IntImm(type, factor));
    sum = sum ? ir::Operation(subtracts ? kSub : kAdd, type, {sum, term}) : term;
  }
  return sum ? sum : ir::IntImm(type, 0);
}

}  // namespace tircheck::smt
