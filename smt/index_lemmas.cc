// Lemmas about products. Each multiplies a linear fact by a stride: a product of atoms that depend on no index.
#include <algorithm>

#include "smt/index_algebra.h"

namespace tircheck::smt {
namespace {

using enum ir::ExprKind;

constexpr size_t kMostLemmas = 4000;

}  // namespace

class IndexAlgebra::Lemmas {
 public:
  explicit Lemmas(IndexAlgebra& algebra) : algebra_(algebra), products_(algebra.products_) {}

  void AssumeAll() {
    // The second round bounds the products that the first brought in.
    for (int round = 0; round < 2; ++round) ScaleFacts();
    for (const auto& [stride, atoms] : Factors()) Order(stride, atoms);
    for (const Monomial& product : std::set(products_)) Grow(product);
    for (const auto& [a, divisor, quotient] : algebra_.quotients_) {
      for (const auto& [b, other_divisor, other_quotient] : algebra_.quotients_) {
        if (!(a < b) || divisor != other_divisor) continue;
        const Polynomial gap = quotient - other_quotient;
        Add({Compare(kEQ, a - b), Compare(kNE, divisor)}, Compare(kEQ, gap));
        // Z3 would otherwise search the values of each, rather than split on their difference.
        Add({Compare(kGT, gap + 1), Compare(kLT, gap - 1)}, Compare(kEQ, gap));
      }
    }
  }

 private:
  ir::Expr Compare(ir::ExprKind kind, const Polynomial& value) { return algebra_.Compare(kind, value, 0); }
  bool HasIndex(const Monomial& product) const { return algebra_.DependsOnIndex(Polynomial::Of(product)); }
  void Add(const std::vector<ir::Expr>& premises, const ir::Expr& conclusion) {
    if (++count_ <= kMostLemmas) algebra_.Assume(Implies(AllOf(premises), conclusion));
  }

  /// For each stride, the atoms that it multiplies.
  std::map<Monomial, std::set<int>> Factors() const {
    std::map<Monomial, std::set<int>> factors;
    for (const Monomial& product : products_) {
      for (size_t i = 0; i < product.size(); ++i) {
        const Monomial stride = product.Without({product[i]});
        if (!HasIndex(stride)) factors[stride].insert(product[i]);
      }
    }
    return factors;
  }

  /// What is at least zero keeps the stride's sign when multiplied by it.
  void Scale(const Polynomial& slack, const Monomial& monomial) {
    if (count_ > kMostLemmas || !scaled_.emplace(slack, monomial).second) return;
    const Polynomial stride = Polynomial::Of(monomial);
    Add({Compare(kGE, slack), Compare(kGE, stride)}, Compare(kGE, slack * stride));
    if (!std::ranges::all_of(monomial, [&](int atom) { return algebra_.positive_.contains(atom); }))
      Add({Compare(kGE, slack), Compare(kLE, stride)}, Compare(kLE, slack * stride));
  }

  void ScaleFacts() {
    const auto is_wanted = [&](const Polynomial& fact, const Monomial& stride) {
      const Polynomial product = fact * Polynomial::Of(stride);
      const bool has_index = algebra_.DependsOnIndex(fact);
      return std::ranges::any_of(product.terms(), [&](const auto& term) {
        return term.first != stride && products_.contains(term.first) && HasIndex(term.first) == has_index;
      });
    };
    for (const auto& [stride, atoms] : Factors()) {
      if (std::ranges::none_of(atoms, [&](int atom) { return algebra_.is_index_[atom]; })) continue;
      for (const Polynomial& zero : algebra_.zeros_) {
        if (is_wanted(zero, stride) && scaled_.emplace(zero, stride).second)
          Add({}, Compare(kEQ, zero * Polynomial::Of(stride)));
      }
      for (const Polynomial& slack : algebra_.slacks_) {
        if (is_wanted(slack, stride)) Scale(slack, stride);
      }
    }
  }

  /// Multiples of a stride are equal, or a stride or more apart.
  void Order(const Monomial& stride, const std::set<int>& atoms) {
    std::vector<Polynomial> values{0};
    for (const int atom : atoms) values.push_back(Polynomial::Of({atom}));
    for (size_t i = 0; i < values.size() && count_ < kMostLemmas; ++i) {
      for (size_t j = 0; j < i; ++j) {
        const Polynomial difference = values[i] - values[j];
        Scale(difference - 1, stride);
        Scale(difference * -1 - 1, stride);
        Add({Compare(kEQ, difference)}, Compare(kEQ, difference * Polynomial::Of(stride)));
      }
    }
  }

  /// A product of positive symbols is positive, and at least each part of it.
  void Grow(const Monomial& product) {
    if (HasIndex(product)) return;
    std::vector<ir::Expr> premises;
    for (const int atom : product) premises.push_back(Compare(kGT, Polynomial::Of({atom})));
    std::vector<ir::Expr> conclusions{Compare(kGT, Polynomial::Of(product))};
    for (const Monomial& part : products_) {
      if (part.size() < product.size() && std::ranges::includes(product, part))
        conclusions.push_back(Compare(kGE, Polynomial::Of(product) - Polynomial::Of(part)));
    }
    Add(premises, AllOf(conclusions));
  }

  IndexAlgebra& algebra_;
  const std::set<Monomial>& products_;
  std::set<std::pair<Polynomial, Monomial>> scaled_;
  size_t count_ = 0;
};

void IndexAlgebra::AssumeLemmas() {
  // Lemmas bring products of their own, which would otherwise breed more with each query.
  std::set<Monomial> asked = products_;
  Lemmas(*this).AssumeAll();
  products_ = std::move(asked);
}

}  // namespace tircheck::smt
