// Puts a claim to Z3. The first query is linear: products, quotients by unknowns and operations on bits are mere
// numbers in their ranges. The second is exact: over the integers, or, if it has operations on bits, over vectors wide
// enough never to wrap.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "smt/terms/terms.h"
#include "smt/z3_session.h"

namespace tircheck::smt {
namespace {

constexpr unsigned kResources = 1'000'000;
constexpr unsigned kResourcesForBits = 4'000'000;
constexpr int kMostQueries = 400;
constexpr size_t kMostWitnesses = 4;
/// Z3 does not count all its work on products as resources.
constexpr std::chrono::seconds kLongestQuery{1};

}  // namespace

class Terms::Encoder {
 public:
  /// Takes the facts that share a symbol with the condition, directly or through others, or else all of them.
  Encoder(Terms& terms, const Polynomial& condition, bool takes_all, bool is_linear)
      : terms_(terms), is_linear_(is_linear) {
    terms.Collect(condition, used_);
    std::vector<std::pair<int, std::set<int>>> others;
    for (const int fact : terms.facts_)
      terms.Collect(Polynomial::Of({fact}), others.emplace_back(fact, std::set<int>()).second);
    const auto joins = [&](const auto& other) {
      if (!takes_all && std::ranges::none_of(other.second, [&](int atom) { return used_.contains(atom); }))
        return false;
      used_.insert(other.second.begin(), other.second.end());
      facts_.push_back(other.first);
      return true;
    };
    while (std::erase_if(others, joins) > 0) {
    }
    if (!is_linear) ChooseWidth(condition);
  }

  z3::solver Refuter(const Polynomial& condition) {
    const auto deadline = std::min(terms_.deadline_, std::chrono::steady_clock::now() + kLongestQuery);
    z3::solver solver = LimitedSolver(width_ > 0 ? kResourcesForBits : kResources, deadline);
    // Operands come before the atoms that use them.
    for (const int number : used_) Define(number, solver);
    for (const int fact : facts_) solver.add(truths_.at(fact));
    solver.add(!Truth(condition));
    solver.add(ranges_);
    return solver;
  }

  /// Asks again for small sizes, which make a witness quick to replay.
  Model Witness(z3::solver& solver) {
    z3::model found = solver.get_model();
    for (const int bits : {6, 10, 14, 17, 20}) {
      z3::expr_vector limits(z3_);
      for (const int number : used_) {
        if (terms_.atoms_[number].is_size && (width_ == 0 || bits < width_ - 1))
          limits.push_back(values_.at(number) <= Number(Wide{1} << bits));
      }
      if (found.eval(z3::mk_and(limits), true).is_true()) break;
      solver.push();
      solver.add(limits);
      if (Ask(solver) == z3::sat) {
        found = solver.get_model();
        break;
      }
      solver.pop();
    }
    Model model;
    for (const int number : used_) {
      if (terms_.atoms_[number].kind > Kind::kFunction) continue;
      const z3::expr value = found.eval(width_ > 0 ? z3::bv2int(values_.at(number), true) : values_.at(number), true);
      int64_t small = 0;
      uint64_t large = 0;
      model[number] = value.is_numeral_i64(small) ? Wide{small} : value.is_numeral_u64(large) ? Wide{large} : 0;
    }
    return model;
  }

  /// Unset once something has been left out.
  bool is_exact = true;

 private:
  void ChooseWidth(const Polynomial& condition) {
    bool has_bits = false;
    bool wraps = false;
    bool divides = false;
    Wide largest = 1;
    const auto cover = [&](const Polynomial& value) {
      const Interval range = terms_.Range(value);
      largest = std::max({largest, -range.low, range.high});
    };
    cover(condition);
    for (const int number : used_) {
      const Atom& atom = terms_.atoms_[number];
      has_bits |= atom.kind == Kind::kBits || atom.kind == Kind::kPowerOfTwo;
      wraps |= atom.kind == Kind::kWrap;
      divides |= atom.kind == Kind::kQuotient || atom.kind == Kind::kRemainder;
      cover(Polynomial::Of({number}));
      if (atom.kind == Kind::kDigits) cover(std::max(atom.lower, atom.count));
      if (atom.kind == Kind::kWrap) largest = std::max(largest, Wide{1} << atom.lower);
      for (size_t i = 0; atom.kind > Kind::kFunction && i < atom.operands.size(); ++i) cover(atom.operands[i]);
    }
    // Integers can wrap too, and a wide vector's division by an unknown is past all hope.
    has_bits |= wraps && !(divides && largest > Wide{1} << 48);
    if (!has_bits || largest >= Interval::kUnlimited) return;
    for (width_ = 2; largest > 0; largest /= 2) ++width_;
  }

  z3::expr Number(Wide value) {
    const z3::expr exact = z3_.int_val(fmt::format("{}", value).c_str());
    return width_ > 0 ? z3::int2bv(width_, exact).simplify() : exact;
  }

  z3::expr Unknown(const std::string& name) {
    return z3_.constant(name.c_str(), width_ > 0 ? z3_.bv_sort(width_) : z3_.int_sort());
  }

  void Bound(const z3::expr& value, const Interval& range) {
    if (range.low > -Interval::kUnlimited) ranges_.push_back(value >= Number(range.low));
    if (range.high < Interval::kUnlimited) ranges_.push_back(value <= Number(range.high));
  }

  z3::expr StandIn(const Monomial& product) {
    z3::expr value = Unknown(fmt::format("x{}", fmt::join(product, "_")));
    Bound(value, terms_.Range(Polynomial::Of(product)));
    is_exact = false;
    return value;
  }

  z3::expr Value(const Polynomial& value) {
    z3::expr sum = Number(value.constant());
    for (const auto& [monomial, coefficient] : value.terms()) {
      if (monomial.empty()) continue;
      z3::expr product = Number(coefficient);
      Monomial factors;
      for (const int atom : monomial) {
        if (!truths_.contains(atom)) factors.push_back(atom);
      }
      if (is_linear_ && factors.size() > 1) {
        product = product * StandIn(factors);
        factors = {};
      }
      for (const int atom : factors) product = product * values_.at(atom);
      for (const int atom : monomial) {
        if (truths_.contains(atom)) product = z3::ite(truths_.at(atom), product, Number(0));
      }
      sum = sum + product;
    }
    return sum;
  }

  z3::expr Truth(const Polynomial& condition) {
    const auto known = condition.AsConstant();
    return known ? z3_.bool_val(*known != 0) : truths_.at(condition.AsAtom());
  }

  /// Both round down. `b` is positive, unless they are vectors.
  z3::expr Modulo(const z3::expr& a, const z3::expr& b) const { return width_ > 0 ? z3::smod(a, b) : z3::mod(a, b); }
  z3::expr Floor(const z3::expr& a, const z3::expr& b) const { return width_ > 0 ? (a - z3::smod(a, b)) / b : a / b; }
  z3::expr FloorByConstant(const z3::expr& a, int64_t b) {
    const bool shifts = width_ > 0 && std::has_single_bit(static_cast<uint64_t>(b));
    return shifts ? z3::ashr(a, Number(std::countr_zero(static_cast<uint64_t>(b)))) : Floor(a, Number(b));
  }

  /// Empty for what Z3 is told nothing about but its range.
  std::optional<z3::expr> Build(const Atom& atom) {
    if (atom.kind <= Kind::kFunction) return std::nullopt;
    const bool is_hard = atom.kind == Kind::kQuotient || atom.kind == Kind::kRemainder ||
                         (atom.kind >= Kind::kPowerOfTwo && atom.kind <= Kind::kWrap);
    if (is_linear_ && is_hard) {
      is_exact = false;
      return std::nullopt;
    }
    const z3::expr a = Value(atom.operands[0]);
    const z3::expr b = Value(atom.operands.back());
    const z3::expr zero = Number(0);
    const auto quotient = [&] {
      return z3::ite(b == zero, zero, width_ > 0 ? Floor(a, b) : z3::ite(b > zero, a / b, -a / -b));
    };
    switch (atom.kind) {
      case Kind::kDigits: {
        z3::expr floor = FloorByConstant(a, atom.lower);
        if (atom.count == 0) return floor;
        return width_ > 0 ? floor - FloorByConstant(floor, atom.count) * Number(atom.count)
                          : Modulo(floor, Number(atom.count));
      }
      case Kind::kQuotient:
        return quotient();
      case Kind::kRemainder:
        return a - b * quotient();
      case Kind::kMin:
        return z3::ite(a < b, a, b);
      case Kind::kSelect:
        return z3::ite(Truth(atom.operands[0]), Value(atom.operands[1]), b);
      case Kind::kWrap: {
        const auto bits = static_cast<unsigned>(atom.lower);
        if (width_ > 0) return (atom.count != 0 ? z3::sext : z3::zext)(a.extract(bits - 1, 0), width_ - bits);
        const z3::expr lowest = Number(-(Wide{atom.count} << (bits - 1)));
        return Modulo(a - lowest, Number(Wide{1} << bits)) + lowest;
      }
      default:
        break;
    }
    if (width_ == 0) return std::nullopt;
    if (atom.kind == Kind::kPowerOfTwo) {
      const z3::expr most = Number(std::min(63, width_ - 2));
      return z3::shl(Number(1), z3::ite(a < zero, zero, z3::ite(a > most, most, a)));
    }
    const auto kind = static_cast<ir::ExprKind>(atom.lower);
    return kind == ir::ExprKind::kBitwiseAnd ? a & b : kind == ir::ExprKind::kBitwiseOr ? a | b : a ^ b;
  }

  void Define(int number, z3::solver& solver) {
    const Atom& atom = terms_.atoms_[number];
    if (atom.kind >= Kind::kAtLeastZero) {
      z3::expr_vector parts(z3_);
      for (const Polynomial& part : atom.operands)
        parts.push_back(atom.kind == Kind::kAtLeastZero ? Value(part) >= Number(0) : Truth(part));
      const z3::expr truth = atom.kind == Kind::kAny ? z3::mk_or(parts) : z3::mk_and(parts);
      truths_.emplace(number, truth);
      values_.emplace(number, z3::ite(truth, Number(1), Number(0)));
      return;
    }
    const Interval range = terms_.RangeOf(number);
    const std::optional<z3::expr> built =
        range.low == range.high && atom.kind == Kind::kFunction ? Number(range.low) : Build(atom);
    const z3::expr value = built ? *built : Unknown(fmt::format("x{}", number));
    values_.emplace(number, value);
    if (atom.kind == Kind::kRemainder) {
      const z3::expr divisor = Value(atom.operands[1]);
      solver.add(z3::implies(divisor > Number(0), value >= Number(0) && value < divisor));
      solver.add(z3::implies(divisor < Number(0), value <= Number(0) && value > divisor));
    }
    if (is_linear_ && atom.kind == Kind::kWrap) {
      const z3::expr exact = Value(atom.operands[0]);
      solver.add(z3::implies(exact >= Number(range.low) && exact <= Number(range.high), value == exact));
    }
    Bound(value, range);
  }

  Terms& terms_;
  bool is_linear_;
  z3::context& z3_ = Context();
  z3::expr_vector ranges_{z3_};
  std::set<int> used_;
  std::vector<int> facts_;
  /// 0 for integers.
  int width_ = 0;
  std::map<int, z3::expr> values_;
  std::map<int, z3::expr> truths_;
};

bool Terms::Query(const Polynomial& condition) {
  // A claim that is false as it stands can still hold where the facts contradict each other.
  const bool takes_all = condition.AsConstant().has_value();
  for (const bool is_linear : {true, false}) {
    if (++queries_ > kMostQueries || (!is_linear && is_stuck)) return false;
    Encoder encoder(*this, condition, takes_all, is_linear);
    z3::solver solver = encoder.Refuter(condition);
    const z3::check_result result = Ask(solver);
    if (result == z3::unsat) return true;
    is_stuck |= result == z3::unknown;
    if (result == z3::sat && encoder.is_exact) break;
  }
  Solve(condition);
  return false;
}

void Terms::Solve(const Polynomial& condition) {
  if (witnesses.size() >= kMostWitnesses || is_stuck) return;
  Encoder encoder(*this, condition, true, false);
  z3::solver solver = encoder.Refuter(condition);
  const z3::check_result result = Ask(solver);
  is_stuck |= result == z3::unknown;
  if (result == z3::sat) witnesses.push_back(encoder.Witness(solver));
}

}  // namespace tircheck::smt
