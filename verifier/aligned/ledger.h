// What `before` may be taken to meet, since it is defined, and what `after` must therefore be shown to meet.
#pragma once

#include <unordered_map>

#include "verifier/aligned/value.h"

namespace tircheck::verifier::aligned {

/// Under which conditions a part of an expression is evaluated.
struct Guard {
  /// By a back end that skips the unused side of `Select`, `And` and `Or`, and by one that does not.
  Polynomial lazy = 1;
  Polynomial eager = 1;
  Taint taint = {};
};

struct Requirement {
  enum class Kind : uint8_t {
    /// `what` is a condition: a divisor that is not zero, an address within bounds.
    kHolds,
    /// The same for the absence of an overflow.
    kFits,
    /// The same, but a `before` that breaks one of these two is still defined.
    kContiguous,
    kAligned,
    /// `what` is the atom of a load. A load that `before` makes too is within bounds, and is no new race.
    kLoads,
    /// `what` is an atom that must not be poison.
    kInitialised,
  };
  Kind kind;
  Polynomial what;
  /// Nothing is required where the guard or an operand is poison.
  Guard guard;
};

class Ledger {
 public:
  explicit Ledger(smt::Terms& terms) : terms_(terms) {}

  /// A loop's body or a branch. Inside it, both sides run the same statements to the end, so `after` may rely on what
  /// `before` does only later, as when it hoists a product.
  class Scope {
   public:
    explicit Scope(Ledger& ledger);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Ledger& ledger_;
    smt::Terms::Scope facts_;
    size_t given_;
    size_t outer_owed_;
  };

  void Give(Requirement requirement);
  void Owe(Requirement requirement);
  /// Proves what is owed in this scope.
  void Settle();
  /// The same before a statement that may end the run or a loop, for which nothing may be owed further out either.
  void SettleAll();

  /// Whether it follows from the facts and from `before` being defined.
  bool Proves(const Polynomial& condition) { return ProvesWith(condition, {}, false); }
  void Require(const Polynomial& condition, const char* obstacle);
  /// Looks for an input that gets here and breaks the claim, and throws NoProof.
  [[noreturn]] void Fail(const char* obstacle, const Polynomial& claim = 0);

  /// Conditions of recent choices, of which a rare outcome may be the witness.
  std::vector<Polynomial> choices;
  /// The integer scalars and data of the input. An overflow may be let pass if it needs one of them to be large.
  std::vector<Polynomial> given_integers;
  bool may_assume_modest = false;
  bool assumes_modest = false;
  /// Some operation of `after` was let pass because it is poison wherever that of `before` is.
  bool relies_on_poison = false;

 private:
  bool Applies(const Requirement& given, const Taint& taint);
  bool IsGiven(const Requirement& owed, bool is_eager, bool tries_hard);
  bool FitsIfModest(const Requirement& owed, bool is_eager);
  bool ProvesWith(const Polynomial& condition, const Taint& taint, bool is_eager);

  smt::Terms& terms_;
  std::vector<Requirement> given_;
  /// Positions in `given_`, by the atom of `what`.
  std::unordered_map<int, std::vector<size_t>> by_atom_;
  std::vector<Requirement> owed_;
  size_t first_owed_ = 0;
};

}  // namespace tircheck::verifier::aligned
