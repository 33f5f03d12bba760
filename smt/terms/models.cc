// Works out polynomials at points: at a few, to spare Z3 the claims that are plainly false, or at all of them.
#include <algorithm>
#include <functional>
#include <random>

#include "smt/terms/terms.h"

namespace tircheck::smt {
namespace {

constexpr int kSamples = 24;
constexpr Wide kMostPoints = 2048;

}  // namespace

class Terms::Evaluator {
 public:
  /// `leaf` gives the value of a symbol or a function.
  Evaluator(const Terms& terms, std::function<Wide(int)> leaf) : terms_(terms), leaf_(std::move(leaf)) {}

  void NextPoint() {
    ++point_;
    is_valid = true;
  }

  Wide Of(const Polynomial& value) {
    Wide sum = 0;
    for (const auto& [monomial, coefficient] : value.terms()) {
      Wide product = coefficient;
      for (const int atom : monomial) is_valid &= !__builtin_mul_overflow(product, Of(atom), &product);
      is_valid &= !__builtin_add_overflow(sum, product, &sum);
    }
    is_valid &= Interval{}.Holds({sum, sum});
    return is_valid ? sum : 0;
  }

  Wide Of(int number) {
    if (const auto& [point, value] = values_[number]; point == point_) return value;
    const Wide value = Compute(number);
    values_[number] = {point_, value};
    return value;
  }

  /// Unset once a number has grown too large.
  bool is_valid = true;

 private:
  Wide Compute(int number) {
    const Atom& atom = terms_.atoms_[number];
    if (atom.kind <= Kind::kFunction) return leaf_(number);
    const std::vector<Polynomial>& in = atom.operands;
    const Wide a = Of(in[0]);
    const auto modulo = [](Wide x, Wide y) { return y == 0 ? x : x - FloorDiv(x, y) * y; };
    const auto holds = [&](const Polynomial& part) { return Of(part) != 0; };
    switch (atom.kind) {
      case Kind::kDigits:
        return modulo(FloorDiv(a, atom.lower), atom.count);
      case Kind::kQuotient:
        return Of(in[1]) == 0 ? 0 : FloorDiv(a, Of(in[1]));
      case Kind::kRemainder:
        return modulo(a, Of(in[1]));
      case Kind::kMin:
        return std::min(a, Of(in[1]));
      case Kind::kSelect:
        return Of(in[a != 0 ? 1 : 2]);
      case Kind::kPowerOfTwo:
        return Wide{1} << std::clamp<Wide>(a, 0, 63);
      case Kind::kBits: {
        const auto kind = static_cast<ir::ExprKind>(atom.lower);
        const Wide b = Of(in[1]);
        return kind == ir::ExprKind::kBitwiseAnd ? a & b : kind == ir::ExprKind::kBitwiseOr ? a | b : a ^ b;
      }
      case Kind::kWrap: {
        const Wide lowest = -(Wide{atom.count} << (atom.lower - 1));
        return modulo(a - lowest, Wide{1} << atom.lower) + lowest;
      }
      case Kind::kAtLeastZero:
        return a >= 0 ? 1 : 0;
      default:
        return (atom.kind == Kind::kAll ? std::ranges::all_of(in, holds) : std::ranges::any_of(in, holds)) ? 1 : 0;
    }
  }

  const Terms& terms_;
  std::function<Wide(int)> leaf_;
  int point_ = 1;
  std::unordered_map<int, std::pair<int, Wide>> values_;
};

std::optional<Wide> Terms::Evaluate(const Polynomial& value, const Model& model, bool fills_in) const {
  bool is_whole = true;
  Evaluator evaluator(*this, [&](int number) {
    is_whole &= fills_in || model.contains(number);
    return model.contains(number) ? model.at(number) : 0;
  });
  const Wide result = evaluator.Of(value);
  return is_whole && evaluator.is_valid ? std::optional(result) : std::nullopt;
}

std::optional<Model> Terms::Sample(const Polynomial& condition) {
  Spend();
  std::minstd_rand random;
  Model model;
  int attempt = 0;
  Evaluator evaluator(*this, [&](int number) {
    const Atom& atom = atoms_[number];
    Interval range = atom.bound;
    if (atom.kind == Kind::kSymbol && !atom.operands.empty())
      range.high = std::min(range.high, evaluator.Of(atom.operands[0]) - 1);
    // Most facts hold of modest numbers, and most claims fail at the ends of a range. Small models come first, since
    // they are cheap to replay.
    const Wide reach = attempt < kSamples / 2 || random() % 2 == 0 ? 40 : 1000;
    const Wide centre = std::max(range.low, std::min<Wide>(0, range.high));
    if (atom.operands.empty() || atom.kind == Kind::kFunction)
      range = {std::max(range.low, centre - reach), std::min(range.high, centre + reach)};
    const auto pick = random() % 4;
    const Wide span = std::max<Wide>(range.high - range.low, 0);
    return model[number] = range.low + (pick == 0 ? 0 : pick == 1 ? span : random() % (span + 1));
  });
  for (; attempt < kSamples; ++attempt, evaluator.NextPoint(), model.clear()) {
    const auto holds = [&](int fact) { return evaluator.Of(fact) != 0; };
    if (evaluator.Of(condition) == 0 && std::ranges::all_of(facts_, holds) && evaluator.is_valid) return model;
  }
  return std::nullopt;
}

void Terms::Collect(const Polynomial& value, std::set<int>& atoms) const {
  for (const auto& [monomial, coefficient] : value.terms()) {
    for (const int number : monomial) {
      if (!atoms.insert(number).second || atoms_[number].kind <= Kind::kFunction) continue;
      for (const Polynomial& operand : atoms_[number].operands) Collect(operand, atoms);
    }
  }
}

Model Terms::LeavesOf(const Polynomial& value) const {
  std::set<int> atoms;
  Collect(value, atoms);
  Model leaves;
  for (const int number : atoms) {
    if (atoms_[number].kind <= Kind::kFunction) leaves[number] = atoms_[number].bound.low;
  }
  return leaves;
}

bool Terms::BreaksByIndices(const Polynomial& condition) {
  const auto is_index = [&](const auto& leaf) {
    return atoms_[leaf.first].kind == Kind::kSymbol && !atoms_[leaf.first].operands.empty();
  };
  if (!std::ranges::all_of(LeavesOf(condition), is_index) || Implies(condition)) return false;
  const std::optional<Model> model = Sample(condition);
  return model && std::ranges::all_of(*model, is_index);
}

bool Terms::Enumerate(const Polynomial& condition) {
  Model point = LeavesOf(condition);
  Wide points = 1;
  for (const auto& [number, low] : point) {
    points *= std::clamp<Wide>(atoms_[number].bound.high - low + 1, 1, kMostPoints + 1);
    if (points > kMostPoints) return false;
  }
  std::vector<int> facts;
  std::ranges::copy_if(facts_, std::back_inserter(facts), [&](int fact) {
    return std::ranges::all_of(LeavesOf(Polynomial::Of({fact})),
                               [&](const auto& leaf) { return point.contains(leaf.first); });
  });
  Evaluator evaluator(*this, [&](int number) { return point[number]; });
  for (; points > 0; --points, evaluator.NextPoint()) {
    const auto holds = [&](int fact) { return evaluator.Of(fact) != 0; };
    if ((evaluator.Of(condition) == 0 && std::ranges::all_of(facts, holds)) || !evaluator.is_valid) return false;
    for (auto& [number, value] : point) {
      if (++value <= atoms_[number].bound.high) break;
      value = atoms_[number].bound.low;
    }
  }
  return true;
}

bool Terms::Proves(const Polynomial& condition) {
  return Implies(condition) || (!Sample(condition) && (Enumerate(condition) || Query(condition)));
}

}  // namespace tircheck::smt
