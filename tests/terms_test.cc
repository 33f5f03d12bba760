// The normal form and its prover, against plain arithmetic at every point of a small box.
#include "smt/terms/terms.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <functional>

#include "interpreter/symbolic/prime_field.h"
#include "tests/generator.h"

namespace tircheck::test {
namespace {

using smt::Polynomial;
using smt::Terms;
using Point = std::array<int64_t, 3>;

int64_t Floor(int64_t a, int64_t b) { return static_cast<int64_t>(smt::FloorDiv(a, b)); }

struct Formula {
  Polynomial term;
  std::function<int64_t(const Point&)> at;
};

class Box {
 public:
  Box() {
    for (size_t i = 0; i < symbols_.size(); ++i) {
      low_[i] = Pick(3) == 0 ? -Pick(6) : 0;
      high_[i] = low_[i] + Pick(12);
      symbols_[i] = terms.NewSymbol({low_[i], high_[i]}, Terms::Role::kUniform);
    }
  }

  Formula Generate(int depth) {
    if (depth == 0) {
      const int i = Pick(3);
      const int64_t scale = std::array{1, 1, 2, 4, 8, 3, -1, 12}[Pick(8)];
      const int64_t offset = int64_t{Pick(2)} * (Pick(9) - 3);
      return {symbols_[i] * scale + offset, [=](const Point& p) { return p[i] * scale + offset; }};
    }
    const Formula a = Generate(depth - 1);
    const Formula b = Generate(Pick(depth));
    const int64_t c = std::array{2, 4, 8, 16, 3, 6, -4, 12}[Pick(8)];
    const auto with = [&](Polynomial term, auto meaning) {
      return Formula{std::move(term), [=](const Point& p) -> int64_t { return meaning(a.at(p), b.at(p)); }};
    };
    switch (Pick(13)) {
      case 0:
      case 1:
        return with(terms.Divide(a.term, c).quotient, [=](int64_t x, int64_t) { return Floor(x, c); });
      case 2:
      case 3:
        return with(terms.Divide(a.term, c).remainder, [=](int64_t x, int64_t) { return x - Floor(x, c) * c; });
      case 4:
        return with(terms.Divide(a.term, terms.Max(b.term, 1)).quotient,
                    [](int64_t x, int64_t y) { return Floor(x, std::max<int64_t>(y, 1)); });
      case 5:
        return with(terms.Divide(a.term, b.term * 2 + 1).remainder,
                    [](int64_t x, int64_t y) { return x - Floor(x, 2 * y + 1) * (2 * y + 1); });
      case 6:
        return with(terms.Min(a.term, b.term), [](int64_t x, int64_t y) { return std::min(x, y); });
      case 7:
        return with(terms.Select(terms.AtLeastZero(a.term - c), b.term, a.term),
                    [=](int64_t x, int64_t y) { return x >= c ? y : x; });
      case 8:
        return with(terms.Bits(ir::ExprKind::kBitwiseAnd, a.term, c - 2) +
                        terms.Bits(ir::ExprKind::kBitwiseXor, a.term, b.term),
                    [=](int64_t x, int64_t y) { return (x & (c - 2)) + (x ^ y); });
      case 9:
        return with(terms.Wrap(ir::Type::Int(8), a.term * b.term),
                    [](int64_t x, int64_t y) { return static_cast<int8_t>(x * y); });
      default:
        return with(a.term * c + b.term, [=](int64_t x, int64_t y) { return x * c + y; });
    }
  }

  /// Over the points at which the facts hold.
  void ForEachPoint(const std::function<void(const Point&, const smt::Model&)>& visit) const {
    Point p{};
    for (p[0] = low_[0]; p[0] <= high_[0]; ++p[0]) {
      for (p[1] = low_[1]; p[1] <= high_[1]; ++p[1]) {
        for (p[2] = low_[2]; p[2] <= high_[2]; ++p[2]) {
          if (std::ranges::all_of(facts_, [&](const Formula& fact) { return fact.at(p) >= 0; }))
            visit(p, {{0, p[0]}, {1, p[1]}, {2, p[2]}});
        }
      }
    }
  }

  void AssumeSome() {
    for (int count = Pick(3); count > 0; --count)
      terms.Assume(terms.AtLeastZero(facts_.emplace_back(Generate(Pick(3))).term));
  }

  Terms terms{std::chrono::steady_clock::time_point::max()};

 private:
  std::array<Polynomial, 3> symbols_;
  Point low_ = {};
  Point high_ = {};
  std::vector<Formula> facts_;
};

RC_GTEST_PROP(TermProperties, EveryFormKeepsTheValueAndItsRange, ()) {
  Box box;
  box.AssumeSome();
  const Formula formula = box.Generate(1 + Pick(4));
  const smt::Interval range = box.terms.Range(formula.term);
  const Polynomial flat = box.terms.Flat(formula.term);
  box.ForEachPoint([&](const Point& p, const smt::Model& model) {
    const int64_t value = formula.at(p);
    RC_ASSERT(static_cast<int64_t>(*box.terms.Evaluate(formula.term, model)) == value);
    RC_ASSERT(static_cast<int64_t>(*box.terms.Evaluate(flat, model)) == value);
    RC_ASSERT(range.Holds({value, value}));
  });
}

RC_GTEST_PROP(TermProperties, TheTightestBoundIsProvedAndNoTighterOne, ()) {
  Box box;
  box.AssumeSome();
  const Formula formula = box.Generate(1 + Pick(3));
  int64_t least = INT64_MAX;
  box.ForEachPoint([&](const Point& p, const smt::Model& /*model*/) { least = std::min(least, formula.at(p)); });
  RC_PRE(least != INT64_MAX);
  RC_ASSERT_FALSE(box.terms.Proves(box.terms.AtLeastZero(formula.term - least - 1)));
  if (Pick(8) != 7) return;
  // Z3 must find the point that breaks the one, and none that breaks the other.
  box.terms.witnesses.clear();
  box.terms.Solve(box.terms.AtLeastZero(formula.term - least));
  RC_ASSERT(box.terms.witnesses.empty());
  box.terms.Solve(box.terms.AtLeastZero(formula.term - least - 1));
  RC_ASSERT(box.terms.witnesses.size() == 1U || box.terms.is_stuck);
}

RC_GTEST_PROP(TermProperties, TheFieldAgreesWithExactFloats, (uint32_t seed, int16_t x, int16_t y)) {
  const interpreter::PrimeField field(seed);
  const double a = x * 0x1p-40;
  const double b = y * 0x1p-31;
  RC_ASSERT(field.Add(field.FromReal(a), field.FromReal(b)) == field.FromReal(a + b));
  RC_ASSERT(field.Multiply(field.FromReal(a), field.FromReal(b)) == field.FromReal(a * b));
  RC_ASSERT(field.Multiply(field.FromReal(a), field.Invert(field.FromReal(a))) == field.FromInteger(x == 0 ? 0 : 1));
}

}  // namespace
}  // namespace tircheck::test
