#include "verifier/judge.h"

#include <algorithm>

#include "interpreter/unfold.h"
#include "ir/equal.h"
#include "ir/signature.h"
#include "ir/threads.h"
#include "ir/visitor.h"
#include "verifier/aligned/aligned.h"
#include "verifier/concrete/campaign.h"
#include "verifier/concrete/signature_match.h"
#include "verifier/concrete/trials.h"
#include "verifier/explain/cell_trace.h"
#include "verifier/explain/explain.h"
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

bool AreIdentical(const Subject& before, const Subject& after) {
  if (before.functions.size() != after.functions.size()) return false;
  for (size_t i = 0; i < before.functions.size(); ++i) {
    const ir::Function& a = *before.functions[i];
    const ir::Function& b = *after.functions[i];
    // An external name reaches a function of the module only while that function has the symbol.
    if (i > 0 && (a.name != b.name || a.global_symbol() != b.global_symbol())) return false;
    if (!ir::Identical(a, b)) return false;
  }
  return true;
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
Verdict RunWhole(PairRunner& runner, Search search, const Options& options) {
  const InputSpace& space = runner.space;
  const auto test = [&] {
    Verdict verdict = TestPair(runner, search, options);
    verdict.floats = options.floats;
    return verdict;
  };
  if (!options.tries_proofs) return test();
  Fingerprints fingerprints(runner, options);
  std::optional<Verdict> proof;
  const auto prove = [&](const std::vector<Word>& symbols) {
    proof = fingerprints.ProveExact(symbols);
    if (!proof) proof = fingerprints.ProveReal(symbols);
    return proof && !fingerprints.is_delicate();
  };
  const std::optional<std::vector<Word>> only_symbols = space.OnlySymbols();
  if (only_symbols && prove(*only_symbols)) return *proof;
  // A proof for some sizes must wait until others have been searched for a witness.
  if (!only_symbols) search.agree_at = prove;
  Verdict verdict = test();
  if (verdict.status != Status::kTested) return verdict;
  if (!proof) {
    verdict.reason += "; there is no proof, since " + fingerprints.obstacle();
    return verdict;
  }
  if (only_symbols) return *proof;
  if (runner.needs_bounds()) proof->floats = options.floats;
  proof->reason += "; at other sizes and scalars there is " + verdict.reason;
  if (!std::ranges::contains(proof->assumptions, ModestIntegers()))
    proof->assumptions.insert(proof->assumptions.end(), verdict.assumptions.begin(), verdict.assumptions.end());
  return *proof;
}

/// Whole if that is quick, and otherwise a sample. If that settles nothing, whole for as long as there is time.
Verdict Run(const Subject& before, const Subject& after, const InputSpace& space, const Search& search,
            const Options& options) {
  PairRunner runner(before, after, space, options, search.surveys[0].needs_bounds || search.surveys[1].needs_bounds);
  if (!runner.IsHuge()) {
    runner.LimitWholeRuns(OptionalSteps(options));
    Verdict verdict = RunWhole(runner, search, options);
    if (!runner.has_given_up() || runner.is_late()) return verdict;
    runner.LimitWholeRuns(INT64_MAX);
  }
  Verdict verdict = TestPair(runner, {search.surveys, {}, true}, options);
  verdict.floats = options.floats;
  if (verdict.method != "sampled") {
    if (runner.is_late()) return verdict;
    Verdict whole = RunWhole(runner, search, options);
    if (whole.status == Status::kUnknown && whole.reason != verdict.reason)
      whole.reason += "; in a sample, " + verdict.reason;
    return whole;
  }
  if (verdict.status != Status::kTested) return verdict;
  const std::optional<std::vector<Word>> symbols = space.OnlySymbols();
  if (options.insists_on_proof && options.tries_proofs && symbols) {
    if (std::optional<Verdict> proof = Fingerprints(runner, options).ProveLarge(*symbols)) return *proof;
  }
  verdict.reason += "; there is no proof, since it is too large to run whole";
  return verdict;
}

/// A function from outside that only `after` calls, as when `tensorize` puts a C function in place of a loop nest.
std::optional<std::string> FindNewCallee(const Subject& before, const Subject& after) {
  const auto callees_of = [](const Subject& subject) {
    std::set<std::string> names;
    for (const ir::Function* function : subject.functions) {
      ir::ForEachExpr(function->body, [&](const ir::Expr& expr) {
        const ir::CallNode* call = ir::AsCall(expr, ir::Builtin::kCallExtern);
        if (call && !subject.module.FindCallee(*call) && !ir::AtomicOf(*call) && !interpreter::Unfold(expr))
          names.insert(call->operands[0]->As<ir::StringImmNode>()->value);
      });
    }
    return names;
  };
  const std::set<std::string> known = callees_of(before);
  for (const std::string& name : callees_of(after)) {
    if (!known.contains(name)) return name;
  }
  return std::nullopt;
}

/// For a pair that has no witness.
CellTrace TraceFirstInput(const Subject& before, const Subject& after, const Options& options) {
  const Survey survey = SurveyOf(before);
  const InputSpace space(before, survey, options);
  TrialSource source(space, survey, survey, options, false);
  std::optional<Trial> trial = source.Propose(0, 0);
  if (!trial) return {.cell = options.trace, .obstacle = "no sizes and scalars meet the assumptions"};
  source.Tame(*trial, 1);
  PairRunner runner(before, after, space, options, false);
  CellTrace trace = TraceCell(runner, space.Build(*trial), options.trace);
  trace.inputs = DescribeInput(space, *trial).inputs;
  return trace;
}

Verdict Decide(const Subject& before, const Subject& after, const Options& options, bool may_be_mute) {
  if (before.defect) return IllFormed(before, false, *before.defect);
  if (const auto defect = after.defect ? after.defect : FindNewFreeVar(before, after))
    return IllFormed(after, true, *defect);
  const Survey survey = SurveyOf(before);
  const InputSpace space(before, survey, options);
  const bool is_mute = space.slots().empty() && !survey.has_effects;
  if (is_mute && !may_be_mute) return {.reason = std::string(kNothingToObserve)};
  const bool may_alias = !before.entry.is_noalias() && space.slots().size() > 1;
  Verdict proved{.status = Status::kProved, .floats = FloatMode::kExact};
  const Contract contract = ContractOf(options.pass, options.next_pass);
  const PairThreading threading = ThreadingOf(before, after, contract);
  if (threading.is_alike && AreIdentical(before, after)) {
    RequireKnownIntrinsics(before);
    proved.method = "identical";
    proved.reason = "the programs are the same, up to names and hints";
    return proved;
  }
  Alignment alignment{.obstacle = "the threads of the two mean different things"};
  if (options.tries_proofs && threading.is_alike) {
    RequireSameKinds(space.params(), ir::SignatureOf(after.entry).params);
    alignment = ProveAligned(before, after, space, threading, options);
  }
  Verdict verdict = proved;
  if (alignment.is_proved) {
    verdict.method = "aligned";
    verdict.reason = "the two make the same accesses and compute the same values, statement by statement";
    if (alignment.assumes_modest_integers) verdict.assumptions.push_back(ModestIntegers());
    for (const Symbol& symbol : space.symbols()) {
      if (symbol.fixed) verdict.fixed.push_back(symbol.Show(*symbol.fixed));
    }
  } else {
    if (!contract.unjudgeable.empty()) return {.reason = std::string(contract.unjudgeable)};
    if (const auto callee = contract.stage == Stage::kSchedule ? FindNewCallee(before, after) : std::nullopt)
      return {.reason = "the schedule brings in a call to " + *callee + ", whose meaning is not known"};
    verdict = Run(before, after, space, {{survey, SurveyOf(after)}, std::move(alignment.suspects)}, options);
    if (is_mute && verdict.status != Status::kInvalid) return {.reason = std::string(kNothingToObserve)};
    if (verdict.status == Status::kRefuted && verdict.kind == FaultKind::kUninitialized) {
      if (const ir::Buffer buffer = CarriedBetweenKernels(before, threading))
        return {.reason = "before keeps the " + buffer->scope + " buffer " + buffer->name + " between kernels"};
    }
    if (options.tries_proofs && (verdict.status == Status::kTested || !verdict.fixed.empty()))
      verdict.reason += "; statement by statement, " + alignment.obstacle;
  }
  if (verdict.passes())
    verdict.assumptions.insert(verdict.assumptions.end(), options.assumptions.begin(), options.assumptions.end());
  if (verdict.passes() && may_alias && !options.aliasing)
    verdict.assumptions.emplace_back("the parameters do not overlap");
  return verdict;
}

}  // namespace

Verdict Judge(const Subject& before, const Subject& after, const Options& options, bool may_be_mute) {
  Verdict verdict = Decide(before, after, options, may_be_mute);
  if (options.keeps_evidence && verdict.witness) verdict.evidence.listings = ListSides(before, after, *verdict.witness);
  if (!options.trace.empty() && verdict.passes()) verdict.trace = TraceFirstInput(before, after, options);
  return verdict;
}

}  // namespace tircheck::verifier
