#include "verifier/judge.h"

#include <algorithm>

#include "interpreter/unfold.h"
#include "ir/equal.h"
#include "ir/visitor.h"
#include "verifier/aligned/aligned.h"
#include "verifier/concrete/campaign.h"
#include "verifier/fingerprint/fingerprint.h"
#include "verifier/threading.h"

namespace tircheck::verifier {
namespace {

using Status = Verdict::Status;

Verdict IllFormed(const Subject& subject, bool is_after, const ir::Defect& defect) {
  Verdict verdict{is_after ? Status::kRefuted : Status::kInvalid, FaultKind::kIllFormed, "well-formedness",
                  (is_after ? "gives a program that is ill-formed: " : "before is ill-formed: ") + defect.message};
  Witness& witness = verdict.witness.emplace();
  (is_after ? witness.after : witness.before) = subject.SceneOf(defect.stmt.get(), defect.message);
  return verdict;
}

/// A variable that `after` leaves undefined is an input only if it was one of `before`.
std::optional<ir::Defect> FindNewFreeVar(const Subject& before, const Subject& after) {
  for (const ir::Var& var : after.free_vars) {
    const auto is_same = [&](const ir::Var& old) { return old->name == var->name; };
    if (std::ranges::any_of(before.free_vars, is_same)) continue;
    ir::Defect defect{var->name + " is not defined", nullptr};
    for (const ir::Function* function : after.functions) {
      // Parents come first, so the last statement found is an innermost one.
      ir::ForEachStmt(function->body, [&](const ir::Stmt& stmt) {
        ir::ForEachExpr(stmt, [&](const ir::Expr& expr) { defect.stmt = expr == var ? stmt : defect.stmt; });
      });
    }
    return defect;
  }
  return std::nullopt;
}

/// From `first` on, the two call the same functions by the same names.
bool AreIdentical(const Subject& before, const Subject& after, size_t first) {
  if (before.functions.size() != after.functions.size()) return false;
  for (size_t i = 0; i < before.functions.size(); ++i) {
    const ir::Function& a = *before.functions[i];
    const ir::Function& b = *after.functions[i];
    // An external name reaches a function of the module only while that function has the symbol.
    if (i > 0 && (a.name != b.name || a.global_symbol() != b.global_symbol())) return false;
    if (i >= first && !ir::Identical(a, b)) return false;
  }
  return true;
}

/// Whether the function can call itself, so that what holds of its first call need not hold of the others.
bool IsRecursive(const Subject& subject) {
  return std::ranges::any_of(subject.functions, [&](const ir::Function* function) {
    const std::vector<const ir::Function*> callees = ir::Inspect(subject.module, *function).callees;
    return std::ranges::find(callees, &subject.entry) != callees.end();
  });
}

void RequireKnownIntrinsics(const Subject& subject) {
  for (const ir::Function* function : subject.functions) {
    ir::ForEachExpr(function->body, [](const ir::Expr& expr) {
      if (ir::AsCall(expr, ir::Builtin::kCallLlvmIntrin) || ir::AsCall(expr, ir::Builtin::kCallLlvmPureIntrin))
        interpreter::Unfold(expr);
    });
  }
}

/// By fingerprints and by concrete runs.
Verdict Run(const Subject& before, const Subject& after, const Survey& survey, const InputSpace& space,
            const std::vector<Trial>& suspects, const Options& options) {
  const std::array surveys{survey, SurveyOf(after)};
  PairRunner runner(before, after, space, options, surveys[0].needs_bounds || surveys[1].needs_bounds);
  Fingerprints fingerprints(runner, options);
  // A proof for some sizes must wait until others have been searched for a witness.
  const auto only_symbols = options.tries_proofs ? space.OnlySymbols() : std::nullopt;
  std::optional<Verdict> proof = only_symbols ? fingerprints.ProveExact(*only_symbols) : std::nullopt;
  if (proof) return *proof;
  auto [verdict, symbols] = TestPair(runner, surveys, suspects, options);
  verdict.floats = options.floats;
  if (verdict.status != Status::kTested || !options.tries_proofs) return verdict;
  if (symbols && !only_symbols) proof = fingerprints.ProveExact(*symbols);
  if (symbols && !proof) proof = fingerprints.ProveReal(*symbols);
  if (!proof) {
    verdict.reason += "; there is no proof, since " + fingerprints.obstacle();
    return verdict;
  }
  if (only_symbols) return *proof;
  proof->reason += "; at other sizes and scalars there is " + verdict.reason;
  if (std::ranges::count(proof->assumptions, ModestIntegers()) == 0)
    proof->assumptions.insert(proof->assumptions.end(), verdict.assumptions.begin(), verdict.assumptions.end());
  return *proof;
}

}  // namespace

Verdict Judge(const Subject& before, const Subject& after, const Options& options) {
  if (before.defect) return IllFormed(before, false, *before.defect);
  if (const auto defect = after.defect ? after.defect : FindNewFreeVar(before, after))
    return IllFormed(after, true, *defect);
  const Survey survey = SurveyOf(before);
  const InputSpace space(before, survey, options);
  if (space.slots().empty() && !survey.has_effects)
    return {.reason = "there is nothing to observe: no buffer, result or external call"};
  const bool may_alias = !before.entry.is_noalias() && space.slots().size() > 1;
  Verdict proved{.status = Status::kProved, .floats = FloatMode::kExact};
  const Contract contract = ContractOf(options.pass, options.next_pass);
  const bool is_alike = ThreadingOf(before, after, contract).is_alike;
  if (is_alike && AreIdentical(before, after, 0)) {
    RequireKnownIntrinsics(before);
    proved.method = "identical";
    proved.reason = "the programs are the same, up to names and hints";
    return proved;
  }
  const bool has_free_sizes = options.sizes.empty() && options.inputs.empty();
  Verdict verdict;
  if (options.tries_proofs && is_alike && LowersMatches(before, after) && AreIdentical(before, after, 1) && !IsRecursive(before) &&
      ProveAligned(before, after, may_alias && options.aliasing, has_free_sizes)) {
    RequireKnownIntrinsics(before);
    verdict = proved;
    verdict.method = "aligned";
    verdict.reason = "Z3 proved every rewritten index and bound value equal to the view's own";
  } else {
    if (!contract.unjudgeable.empty()) return {.reason = std::string(contract.unjudgeable)};
    verdict = Run(before, after, survey, space, {}, options);
    if (verdict.passes())
      verdict.assumptions.insert(verdict.assumptions.end(), options.assumptions.begin(), options.assumptions.end());
  }
  if (verdict.passes() && may_alias && !options.aliasing)
    verdict.assumptions.emplace_back("the parameters do not overlap");
  return verdict;
}

}  // namespace tircheck::verifier
