// Builds atoms and conditions.
#include "smt/terms/terms.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/error.h"

namespace tircheck::smt {
namespace {

constexpr int kDeepest = 200;
constexpr int64_t kMostWork = 4'000'000;

Polynomial Single(int atom) { return Polynomial::Of({atom}); }

int64_t ToCoefficient(Wide value) {
  if (value > INT64_MAX || value <= INT64_MIN) throw Unsupported("a coefficient beyond 64 bits");
  return static_cast<int64_t>(value);
}

}  // namespace

Interval Interval::Of(ir::Type type) {
  if (type.is_float()) return {INT64_MIN, INT64_MAX};
  return {type.lowest(), static_cast<uint64_t>(type.highest())};
}

Polynomial Primitive(const Polynomial& value) {
  int64_t factor = 0;
  for (const auto& [monomial, coefficient] : value.terms())
    factor = monomial.empty() ? 0 : std::gcd(factor, coefficient);
  if (factor <= 1) return value;
  Polynomial result;
  for (const auto& [monomial, coefficient] : value.terms())
    result.Add(monomial, static_cast<int64_t>(FloorDiv(coefficient, factor)));
  return result;
}

void Terms::Spend() {
  if (++work_ > kMostWork || (work_ % 1024 == 0 && std::chrono::steady_clock::now() > deadline_))
    throw Unsupported("too much arithmetic");
}

int Terms::Intern(Atom atom) {
  Spend();
  uint64_t hash = static_cast<uint64_t>(atom.kind);
  const auto mix = [&](uint64_t word) { hash = (std::rotl(hash, 23) ^ word) * 0x9e37'79b9'7f4a'7c15; };
  mix(atom.lower);
  mix(atom.count);
  for (const Polynomial& operand : atom.operands) {
    // Digits are told apart by how their base is written, since that decides what is known of their range.
    const Polynomial& part = atom.key.emplace_back(atom.kind == Kind::kDigits ? operand : Flat(operand));
    for (const auto& [monomial, coefficient] : part.terms()) {
      mix(coefficient);
      for (const int factor : monomial) {
        mix(factor);
        if (atom.kind != Kind::kFunction) atom.depth = std::max(atom.depth, atoms_[factor].depth + 1);
      }
    }
    atom.varies |= Varies(operand);
  }
  if (atom.depth > kDeepest) throw Unsupported("too deep a formula");
  for (auto [entry, end] = known_.equal_range(hash); entry != end; ++entry) {
    const Atom& old = atoms_[entry->second];
    if (old.kind == atom.kind && old.lower == atom.lower && old.count == atom.count && old.key == atom.key)
      return entry->second;
  }
  atoms_.push_back(std::move(atom));
  return known_.emplace(hash, static_cast<int>(atoms_.size()) - 1)->second;
}

bool Terms::Varies(const Polynomial& value) const {
  return std::ranges::any_of(value.terms(), [&](const auto& term) {
    return std::ranges::any_of(term.first, [&](int atom) { return atoms_[atom].varies; });
  });
}

Polynomial Terms::NewSymbol(Interval range, Role role) {
  atoms_.push_back(
      {.kind = Kind::kSymbol, .bound = range, .varies = role == Role::kVarying, .is_size = role == Role::kSize});
  return Single(static_cast<int>(atoms_.size()) - 1);
}

Polynomial Terms::NewIndex(const Polynomial& extent, Role role) {
  Polynomial index = NewSymbol({0, std::max<Wide>(Range(extent).high - 1, 0)}, role);
  atoms_.back().operands = {extent};
  Assume(AtLeastZero(extent - 1));
  Assume(AtLeastZero(extent - 1 - index));
  return index;
}

Polynomial Terms::Function(uint64_t key, std::vector<Polynomial> operands, Interval range) {
  return Single(Intern({Kind::kFunction, std::move(operands), static_cast<int64_t>(key), 0, range}));
}

Polynomial Terms::Min(const Polynomial& a, const Polynomial& b) {
  const Polynomial gap = a - b;
  const Interval range = Range(gap);
  if (range.high <= 0) return a;
  if (range.low >= 0) return b;
  // What the two have in common stands outside, so that `min(x + 1, y + 1)` is `min(x, y) + 1`.
  Polynomial first;
  for (const auto& [monomial, coefficient] : gap.terms()) {
    if (coefficient > 0) first.Add(monomial, coefficient);
  }
  const Polynomial second = first - gap;
  return a - first + Single(Intern({Kind::kMin, {std::min(first, second), std::max(first, second)}}));
}

Polynomial Terms::Select(const Polynomial& condition, const Polynomial& a, const Polynomial& b) {
  if (const auto known = condition.AsConstant()) return *known != 0 ? a : b;
  if (Flat(a - b) == 0) return a;
  const Polynomial opposite = Not(condition);
  if (opposite < condition)
    return opposite.AsConstant() ? Select(opposite, b, a) : Single(Intern({Kind::kSelect, {opposite, b, a}}));
  return Single(Intern({Kind::kSelect, {condition, a, b}}));
}

Polynomial Terms::Bits(ir::ExprKind kind, const Polynomial& a, const Polynomial& b) {
  using enum ir::ExprKind;
  if (a.AsConstant() && !b.AsConstant()) return Bits(kind, b, a);
  const auto from_and = [&](const Polynomial& both) {
    return kind == kBitwiseAnd ? both : a + b - both * (kind == kBitwiseOr ? 1 : 2);
  };
  if (const auto mask = b.AsConstant()) {
    if (const auto known = a.AsConstant()) return from_and(*known & *mask);
    if (*mask == 0) return from_and(0);
    const int64_t unit = *mask & -*mask;
    const uint64_t run = static_cast<uint64_t>(*mask / unit) + 1;
    if (kind == kBitwiseAnd && (run == 0 || (std::has_single_bit(run) && *mask > 0 && *mask < INT64_MAX / 2))) {
      const Polynomial high = Divide(a, unit).quotient;
      return (run == 0 ? high : Divide(high, static_cast<int64_t>(run)).remainder) * unit;
    }
  }
  return Single(Intern({Kind::kBits, {std::min(a, b), std::max(a, b)}, static_cast<int64_t>(kind)}));
}

Polynomial Terms::PowerOfTwo(const Polynomial& exponent) {
  if (const auto known = exponent.AsConstant())
    return *known >= 0 && *known < 64 ? ToCoefficient(Wide{1} << *known) : 1;
  return Single(Intern({Kind::kPowerOfTwo, {exponent}}));
}

Polynomial Terms::Wrap(ir::Type type, const Polynomial& value) {
  const Interval range = Interval::Of(type);
  if (Implies(Within(value, range))) return value;
  const Wide modulus = Wide{1} << type.bits;
  if (const auto known = value.AsConstant())
    return ToCoefficient(*known - FloorDiv(*known - range.low, modulus) * modulus);
  return Single(Intern({Kind::kWrap, {value}, type.bits, type.is_signed() ? 1 : 0, range}));
}

Polynomial Terms::AtLeastZero(Polynomial value) {
  const Interval range = Range(value);
  if (range.low >= 0 || range.high < 0) return range.low >= 0 ? 1 : 0;
  value = Primitive(value);
  // `4 * x + y >= 96` is `x >= 24` if `y` is below 4, and `x // 8 >= 2` is `x >= 16`.
  for (const auto& [monomial, coefficient] : value.terms()) {
    const auto cut = monomial.empty() || std::abs(coefficient) == 1 ? std::nullopt : Cut(value, std::abs(coefficient));
    if (cut) return AtLeastZero(cut->quotient);
  }
  const Polynomial varying = value - value.constant();
  const bool is_negated = varying.AsAtom() < 0;
  if (const int single = (is_negated ? varying * -1 : varying).AsAtom();
      single >= 0 && atoms_[single].kind == Kind::kDigits && atoms_[single].count == 0) {
    const Atom& floor = atoms_[single];
    const Polynomial edge = Polynomial(value.constant()) * floor.lower;
    return AtLeastZero(is_negated ? edge + (floor.lower - 1) - floor.operands[0] : edge + floor.operands[0]);
  }
  return Single(Intern({Kind::kAtLeastZero, {std::move(value)}, 0, 0, {0, 1}}));
}

Polynomial Terms::Within(const Polynomial& value, Interval range) {
  const Interval known = Range(value);
  // The ends of the 64-bit types are no coefficients, so they are given as products.
  const auto number = [&](Wide end) {
    constexpr int64_t kUnit = int64_t{1} << 32;
    if (end > INT64_MIN / 2 && end < INT64_MAX / 2) return Polynomial(static_cast<int64_t>(end));
    const Wide units = FloorDiv(end, kUnit);
    return Function(0, {}, {kUnit, kUnit}) * static_cast<int64_t>(units) + static_cast<int64_t>(end - units * kUnit);
  };
  return All(known.low >= range.low ? 1 : AtLeastZero(value - number(range.low)),
             known.high <= range.high ? 1 : AtLeastZero(number(range.high) - value));
}

Polynomial Terms::Equal(const Polynomial& a, const Polynomial& b) {
  if (a == b) return 1;
  const Polynomial gap = a - b;
  if (const auto known = Flat(gap).AsConstant()) return *known == 0 ? 1 : 0;
  return All(AtLeastZero(gap), AtLeastZero(gap * -1));
}

Polynomial Terms::NonZero(const Polynomial& value) {
  const int atom = value.AsAtom();
  return atom >= 0 && atoms_[atom].kind >= Kind::kAtLeastZero ? value : Not(Equal(value, 0));
}

Polynomial Terms::Not(const Polynomial& condition) {
  Spend();
  if (const auto known = condition.AsConstant()) return 1 - *known;
  const Atom& atom = atoms_[condition.AsAtom()];
  if (atom.kind == Kind::kAtLeastZero) return AtLeastZero(Polynomial(-1) - atom.operands[0]);
  Polynomial result = atom.kind == Kind::kAll ? 0 : 1;
  for (const Polynomial& part : atom.operands)
    result = Junction(atom.kind == Kind::kAll ? Kind::kAny : Kind::kAll, result, Not(part));
  return result;
}

Polynomial Terms::Junction(Kind kind, const Polynomial& a, const Polynomial& b) {
  const int64_t neutral = kind == Kind::kAll ? 1 : 0;
  if (const auto known = a.AsConstant()) return *known == neutral ? b : a;
  if (const auto known = b.AsConstant()) return *known == neutral ? a : b;
  if (a == b) return a;
  std::vector<Polynomial> parts;
  for (const Polynomial* side : {&a, &b}) {
    const Atom& atom = atoms_[side->AsAtom()];
    atom.kind == kind ? void(parts.insert(parts.end(), atom.operands.begin(), atom.operands.end()))
                      : parts.push_back(*side);
  }
  std::sort(parts.begin(), parts.end());
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  return Single(Intern({kind, std::move(parts), 0, 0, {0, 1}}));
}

Polynomial Terms::OpenPart(const Polynomial& condition) {
  const Atom& atom = atoms_[condition.AsAtom()];
  for (size_t i = 0; atom.kind != Kind::kAtLeastZero && i < atom.operands.size(); ++i) {
    if (!Implies(atom.operands[i]) && !Implies(Not(atom.operands[i]))) return OpenPart(atom.operands[i]);
  }
  return condition;
}

}  // namespace tircheck::smt
