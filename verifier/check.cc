// Tries the methods on each function of a pair, cheapest first.
#include "verifier/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "interpreter/unfold.h"
#include "ir/equal.h"
#include "ir/error.h"
#include "ir/visitor.h"
#include "verifier/aligned/aligned.h"
#include "verifier/concrete/campaign.h"
#include "verifier/threading.h"

namespace tircheck {
namespace {

using Status = Verdict::Status;
using verifier::Subject;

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

Verdict Judge(const Subject& before, const Subject& after, const Options& options) {
  if (before.defect) return IllFormed(before, false, *before.defect);
  if (const auto defect = after.defect ? after.defect : FindNewFreeVar(before, after))
    return IllFormed(after, true, *defect);
  const verifier::Survey survey = verifier::SurveyOf(before);
  const verifier::InputSpace space(before, survey, options);
  if (space.slots().empty() && !survey.has_effects)
    return {.reason = "there is nothing to observe: no buffer, result or external call"};
  const bool may_alias = !before.entry.is_noalias() && space.slots().size() > 1;
  Verdict proved{.status = Status::kProved, .floats = FloatMode::kExact};
  const verifier::Contract contract = verifier::ContractOf(options.pass, options.next_pass);
  const bool is_alike = verifier::ThreadingOf(before, after, contract).is_alike;
  if (is_alike && AreIdentical(before, after, 0)) {
    RequireKnownIntrinsics(before);
    proved.method = "identical";
    proved.reason = "the programs are the same, up to names and hints";
    return proved;
  }
  const bool has_free_sizes = options.sizes.empty() && options.inputs.empty();
  Verdict verdict;
  if (is_alike && verifier::LowersMatches(before, after) && AreIdentical(before, after, 1) && !IsRecursive(before) &&
      verifier::ProveAligned(before, after, may_alias && options.aliasing, has_free_sizes)) {
    RequireKnownIntrinsics(before);
    verdict = proved;
    verdict.method = "aligned";
    verdict.reason = "Z3 proved every rewritten index and bound value equal to the view's own";
  } else {
    if (!contract.unjudgeable.empty()) return {.reason = std::string(contract.unjudgeable)};
    verdict = verifier::TestPair(before, after, survey, space, options);
    verdict.floats = options.floats;
    if (verdict.passes())
      verdict.assumptions.insert(verdict.assumptions.end(), options.assumptions.begin(), options.assumptions.end());
  }
  if (verdict.passes() && may_alias && !options.aliasing)
    verdict.assumptions.emplace_back("the parameters do not overlap");
  return verdict;
}

std::optional<Verdict> JudgeFunction(const ir::Module& before, const ir::Function& function, const ir::Module& after,
                                     const Options& options) {
  const bool is_alone = before.functions.size() == 1 && after.functions.size() == 1;
  const ir::Function* counterpart = is_alone ? after.functions.data() : after.Find(function.name);
  if (!counterpart && function.global_symbol().empty()) return std::nullopt;
  if (!counterpart) return Verdict{.reason = fmt::format("{} has no function {}", after.source, function.name)};
  try {
    const Subject first(before, function);
    return Judge(first, Subject(after, *counterpart), options);
  } catch (const Unsupported& construct) {
    return Verdict{.reason = std::string("cannot model ") + construct.what()};
  } catch (const std::bad_alloc&) {
    return Verdict{.reason = "the machine ran out of memory"};
  }
}

}  // namespace

std::string_view NameOf(Verdict::Status status) {
  static constexpr auto kNames = std::to_array<std::string_view>({"proved", "tested", "unknown", "invalid", "refuted"});
  return kNames[static_cast<size_t>(status)];
}

Verdict check(const ir::Module& before, const ir::Module& after, const Options& options) {
  const std::vector<const ir::Function*> entries = verifier::EntriesOf(before);
  Options each = options;
  each.allows_unused |= entries.size() > 1;
  std::vector<Verdict> verdicts;
  std::vector<std::string> assumptions;
  for (const ir::Function* function : entries) {
    std::optional<Verdict> verdict = JudgeFunction(before, *function, after, each);
    if (!verdict) continue;
    if (entries.size() > 1) verdict->function = function->name;
    for (const std::string& assumption : verdict->assumptions) {
      if (std::ranges::find(assumptions, assumption) == assumptions.end()) assumptions.push_back(assumption);
    }
    if (verdict->status == Status::kRefuted) return *verdict;
    verdicts.push_back(std::move(*verdict));
  }
  if (verdicts.empty()) return {.reason = "the two have no function in common"};
  Verdict worst =
      std::ranges::max(verdicts, {}, [](const Verdict& v) { return std::pair(v.status, v.method != "identical"); });
  if (worst.passes()) worst.assumptions = assumptions;
  if (worst.status == Status::kProved) worst.function.clear();
  return worst;
}

}  // namespace tircheck
