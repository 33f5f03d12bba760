#include "verifier/aligned/ledger.h"

#include <algorithm>
#include <utility>

#include "verifier/options.h"

namespace tircheck::verifier::aligned {
namespace {

using enum Requirement::Kind;

/// How many of the latest givens a proof draws on.
constexpr size_t kMostPremises = 96;
constexpr size_t kMostChoices = 8;

const Polynomial& ConditionOf(const Guard& guard, bool is_eager) { return is_eager ? guard.eager : guard.lazy; }

}  // namespace

Taint Union(const Taint& a, const Taint& b) {
  Taint both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

Ledger::Scope::Scope(Ledger& ledger)
    : ledger_(ledger),
      facts_(ledger.terms_),
      given_(ledger.given_.size()),
      outer_owed_(std::exchange(ledger.first_owed_, ledger.owed_.size())) {}

Ledger::Scope::~Scope() {
  for (auto& given = ledger_.given_; given.size() > given_; given.pop_back())
    ledger_.by_atom_[given.back().what.AsAtom()].pop_back();
  ledger_.first_owed_ = outer_owed_;
}

void Ledger::Give(Requirement requirement) {
  if (requirement.what == 1 || (requirement.what == 0 && requirement.guard.lazy != 1)) return;
  if (requirement.kind <= kFits && requirement.guard.lazy == 1 && requirement.guard.taint.empty()) {
    // Anything refines a program that is never defined, but it is more use to say that it is not.
    if (requirement.what == 0 || terms_.BreaksByIndices(requirement.what)) Fail("before may be undefined");
  }
  by_atom_[requirement.what.AsAtom()].push_back(given_.size());
  given_.push_back(std::move(requirement));
}

void Ledger::Owe(Requirement requirement) {
  if (requirement.what == 1) return;
  if (IsGiven(requirement, false, false) && IsGiven(requirement, true, false)) return;
  if (requirement.kind > kAligned || !terms_.Implies(requirement.what)) owed_.push_back(std::move(requirement));
}

bool Ledger::Applies(const Requirement& given, const Taint& taint) {
  bool needs_poison = false;
  for (const int atom : given.guard.taint) {
    const auto is_proof = [&](size_t i) { return given_[i].kind == kInitialised && given_[i].guard.lazy == 1; };
    if (std::ranges::any_of(by_atom_[atom], is_proof)) continue;
    if (!std::ranges::binary_search(taint, atom)) return false;
    needs_poison = true;
  }
  relies_on_poison |= needs_poison;
  return true;
}

bool Ledger::IsGiven(const Requirement& owed, bool is_eager, bool tries_hard) {
  const Polynomial& guard = ConditionOf(owed.guard, is_eager);
  if (guard == 0) return true;
  Polynomial any = 0;
  for (const size_t i : std::vector(by_atom_[owed.what.AsAtom()])) {
    if (given_[i].kind != owed.kind || !Applies(given_[i], owed.guard.taint)) continue;
    const Polynomial& condition = ConditionOf(given_[i].guard, is_eager);
    if (condition == 1 || condition == guard) return true;
    if (tries_hard) any = terms_.Any(any, condition);
  }
  return any != 0 && Proves(any);
}

bool Ledger::ProvesWith(const Polynomial& condition, const Taint& taint, bool is_eager) {
  if (terms_.Implies(condition)) return true;
  const smt::Terms::Scope scope(terms_);
  std::vector<const Requirement*> premises;
  for (size_t i = given_.size(); i-- > 0 && premises.size() < kMostPremises;) {
    if (given_[i].kind <= kFits && Applies(given_[i], taint)) premises.push_back(&given_[i]);
  }
  for (const Requirement* premise : premises) {
    if (terms_.Implies(ConditionOf(premise->guard, is_eager))) terms_.Assume(premise->what);
  }
  return terms_.Proves(condition);
}

bool Ledger::FitsIfModest(const Requirement& owed, bool is_eager) {
  if (!may_assume_modest || given_integers.empty()) return false;
  const smt::Terms::Scope scope(terms_);
  for (const Polynomial& integer : given_integers) {
    const Polynomial is_modest = terms_.Within(integer, {-kModestInteger, kModestInteger});
    // A branch that only large integers reach is still to be refuted, or tested.
    if (is_modest == 0) return false;
    terms_.Assume(is_modest);
  }
  const bool fits = ProvesWith(owed.what, owed.guard.taint, is_eager);
  assumes_modest |= fits;
  return fits;
}

void Ledger::Settle() {
  for (; owed_.size() > first_owed_; owed_.pop_back()) {
    const Requirement& owed = owed_.back();
    for (const bool is_eager : {false, true}) {
      const Polynomial& guard = ConditionOf(owed.guard, is_eager);
      if (guard == 0 || (is_eager && guard == owed.guard.lazy)) continue;
      const smt::Terms::Scope scope(terms_);
      terms_.Assume(guard);
      const Polynomial claim = owed.kind <= kAligned ? owed.what : 0;
      if (owed.kind == kFits && assumes_modest && FitsIfModest(owed, is_eager)) continue;
      if (IsGiven(owed, is_eager, true) || ProvesWith(claim, owed.guard.taint, is_eager)) continue;
      if (owed.kind == kFits && FitsIfModest(owed, is_eager)) continue;
      Fail(owed.kind == kLoads ? "after makes a load that before does not" : "after may be undefined", claim);
    }
  }
}

void Ledger::SettleAll() {
  Settle();
  if (!owed_.empty()) Fail("after may be undefined before an early exit");
}

void Ledger::Require(const Polynomial& condition, const char* obstacle) {
  if (!Proves(condition)) Fail(obstacle, condition);
}

void Ledger::Fail(const char* obstacle, const Polynomial& claim) {
  std::vector<Polynomial> claims{claim};
  for (size_t i = choices.size() - std::min(choices.size(), kMostChoices); i < choices.size(); ++i)
    claims.insert(claims.end(), {choices[i], terms_.Not(choices[i])});
  for (const Polynomial& each : claims) {
    if (terms_.Implies(each)) continue;
    const auto model = terms_.Sample(each);
    if (!model) terms_.Solve(each);
    if (model && &each == claims.data()) terms_.witnesses.push_back(*model);
  }
  throw NoProof{obstacle};
}

}  // namespace tircheck::verifier::aligned
