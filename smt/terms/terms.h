// The integers of a program as polynomials in a normal form, and a prover that seldom needs Z3.
//
// An atom is a symbol, a run of digits of another polynomial, a choice, a condition, or a function of which nothing is
// known. Equal atoms are one, so most equal values are equal polynomials. A condition is an atom that is 0 or 1, or one
// of those constants. What is built under an assumption may be simplified by it, and is right only while it lasts.
//
// Every method may throw Unsupported, for a polynomial or a number that is too large, or for too much work.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "smt/polynomial.h"

namespace tircheck::smt {

using Wide = __int128;

/// Both ends belong to it. An end at kUnlimited or beyond is no bound.
struct Interval {
  static constexpr Wide kUnlimited = Wide{1} << 125;

  Wide low = -kUnlimited;
  Wide high = kUnlimited;

  /// A float's bits are some int64.
  static Interval Of(ir::Type type);
  bool Holds(const Interval& other) const { return low <= other.low && other.high <= high; }
};

/// Values of symbols and of unknown functions, by atom.
using Model = std::unordered_map<int, Wide>;

class Terms {
 public:
  explicit Terms(std::chrono::steady_clock::time_point deadline) : deadline_(deadline) {}

  // terms.cc

  /// A witness is best if its sizes are small. A symbol varies if it can differ from one thread to the next.
  enum class Role : uint8_t { kSize, kUniform, kVarying };
  Polynomial NewSymbol(Interval range, Role role);
  /// From 0 to below `extent`, which it assumes.
  Polynomial NewIndex(const Polynomial& extent, Role role);
  /// The same for the same key and operands.
  Polynomial Function(uint64_t key, std::vector<Polynomial> operands, Interval range);
  Polynomial Min(const Polynomial& a, const Polynomial& b);
  Polynomial Max(const Polynomial& a, const Polynomial& b) { return Min(a * -1, b * -1) * -1; }
  Polynomial Select(const Polynomial& condition, const Polynomial& a, const Polynomial& b);
  /// kBitwiseAnd, kBitwiseOr or kBitwiseXor, in two's complement.
  Polynomial Bits(ir::ExprKind kind, const Polynomial& a, const Polynomial& b);
  /// Anything, for an exponent outside 0 to 63.
  Polynomial PowerOfTwo(const Polynomial& exponent);
  /// The low bits that the type holds.
  Polynomial Wrap(ir::Type type, const Polynomial& value);

  Polynomial AtLeastZero(Polynomial value);
  Polynomial Within(const Polynomial& value, Interval range);
  Polynomial Equal(const Polynomial& a, const Polynomial& b);
  Polynomial NonZero(const Polynomial& value);
  Polynomial Not(const Polynomial& condition);
  Polynomial All(const Polynomial& a, const Polynomial& b) { return Junction(Kind::kAll, a, b); }
  Polynomial Any(const Polynomial& a, const Polynomial& b) { return Junction(Kind::kAny, a, b); }

  /// How many atoms there are.
  int size() const { return static_cast<int>(atoms_.size()); }
  bool Varies(const Polynomial& value) const;
  /// The first comparison in a condition that the facts do not settle.
  Polynomial OpenPart(const Polynomial& condition);

  // digits.cc

  struct Division {
    Polynomial quotient;
    Polynomial remainder;
  };
  /// It rounds down. A divisor of zero gives anything.
  Division Divide(const Polynomial& a, const Polynomial& b);
  /// With every remainder written through its quotient, which makes digits that were cut differently comparable.
  Polynomial Flat(const Polynomial& value) const;

  /// Whether the atoms include an index from 0 to `greatest`, or all its digits.
  bool Determine(const std::vector<int>& atoms, int index, Wide greatest) const;

  // facts.cc

  /// Forgets, when it goes, what was assumed while it lived.
  class Scope {
   public:
    explicit Scope(Terms& terms) : terms_(terms), facts_(terms.facts_.size()), narrowed_(terms.narrowed_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Terms& terms_;
    size_t facts_;
    size_t narrowed_;
  };

  void Assume(const Polynomial& condition);
  Interval Range(const Polynomial& value);
  /// By ranges, and by adding up a few facts. False also means that this did not settle it.
  bool Implies(const Polynomial& condition);

  // models.cc and queries.cc

  /// Goes on to every value of a few small symbols, and then to Z3.
  bool Proves(const Polynomial& condition);
  /// Its symbols and functions, each at its least value.
  Model LeavesOf(const Polynomial& value) const;
  /// Values that meet the facts and break the condition, if a few tries find any.
  std::optional<Model> Sample(const Polynomial& condition);
  /// Whether a few tries find indices that break it, where it and the facts have no other symbols.
  bool BreaksByIndices(const Polynomial& condition);
  /// As Sample, from Z3. It is kept in `witnesses`.
  void Solve(const Polynomial& condition);
  /// Empty if the model lacks a symbol, unless that may be taken as 0.
  std::optional<Wide> Evaluate(const Polynomial& value, const Model& model, bool fills_in = false) const;

  /// Those that Z3 has found.
  std::vector<Model> witnesses;
  /// Z3 has given up once. It is then asked only linear questions.
  bool is_stuck = false;

 private:
  class Evaluator;
  class Encoder;
  class Search;

  // clang-format off
  enum class Kind : uint8_t {
    kSymbol,                // an index has its extent
    kFunction,              // `lower` is the key
    kDigits,                // base // lower % count, or without the remainder if `count` is 0
    kQuotient, kRemainder,  // by what is not a constant
    kMin, kSelect, kPowerOfTwo,
    kBits,                  // `lower` is the ExprKind
    kWrap,                  // `lower` is the number of bits, and `count` whether they have a sign
    kAtLeastZero, kAll, kAny,
  };
  // clang-format on

  struct Atom {
    Kind kind;
    std::vector<Polynomial> operands = {};
    int64_t lower = 0;
    int64_t count = 0;
    /// What the facts say of it directly.
    Interval bound = {};
    bool varies = false;
    bool is_size = false;
    /// Of the atoms below it, down to symbols and functions.
    int depth = 0;
    /// Of digits and remainders. Empty if it is the atom itself.
    std::optional<Polynomial> flat = {};
    /// Its operands, flat, by which it is found.
    std::vector<Polynomial> key = {};
    /// Its range, while `version_` is this.
    int64_t version = 0;
    Interval range = {};
  };

  /// Counts a piece of work. Conditions that share their parts can ask for exponentially many.
  void Spend();
  /// The number of the atom, which is added if it is new.
  int Intern(Atom atom);
  Polynomial Junction(Kind kind, const Polynomial& a, const Polynomial& b);
  /// `value` as `unit * high + low` with `low` from 0 to below `unit`, if its ranges allow that.
  std::optional<Division> Cut(const Polynomial& value, int64_t unit);
  Division DivideByConstant(const Polynomial& a, int64_t b);
  Polynomial Digits(const Polynomial& base, int64_t lower, int64_t count);
  Polynomial FlatFloor(const Polynomial& flat, int64_t divisor);
  Interval RangeOf(int number);
  Interval Derive(const Atom& atom);
  void Narrow(int number, Interval range);
  void Collect(const Polynomial& value, std::set<int>& atoms) const;
  bool Enumerate(const Polynomial& condition);
  /// Whether Z3 finds that nothing breaks the condition.
  bool Query(const Polynomial& condition);

  std::chrono::steady_clock::time_point deadline_;
  std::deque<Atom> atoms_;
  std::unordered_multimap<uint64_t, int> known_;
  /// Conditions other than conjunctions, by atom.
  std::vector<int> facts_;
  /// Atoms with the bounds that they had before.
  std::vector<std::pair<int, Interval>> narrowed_;
  int64_t version_ = 1;
  int queries_ = 0;
  int64_t work_ = 0;
};

/// It is at least zero for the same integers, and its coefficients have no common factor.
Polynomial Primitive(const Polynomial& value);

}  // namespace tircheck::smt
