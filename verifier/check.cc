// Pairs up the functions of two modules, and sums up their verdicts.
#include "verifier/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ir/error.h"
#include "smt/fresh_start.h"
#include "verifier/adapt/adapt.h"
#include "verifier/adapt/bounds.h"
#include "verifier/adapt/internals.h"
#include "verifier/adapt/weight_layouts.h"
#include "verifier/contract.h"
#include "verifier/explain/cell_trace.h"
#include "verifier/judge.h"
#include "verifier/preconditions/preconditions.h"

namespace tircheck {
namespace {

using Status = Verdict::Status;
using verifier::Subject;

std::optional<Verdict> JudgeFunction(const ir::Module& before, const ir::Function& function, const ir::Module& after,
                                     const Options& common) {
  const bool is_alone = before.functions.size() == 1 && after.functions.size() == 1;
  const ir::Function* counterpart =
      is_alone ? after.functions.data() : verifier::CounterpartOf(before, function, after);
  if (!counterpart && function.global_symbol().empty()) return std::nullopt;
  if (!counterpart) return Verdict{.reason = fmt::format("{} has no function {}", after.source, function.name)};
  smt::StartAfresh();
  try {
    const Subject first(before, function);
    const Subject second(after, *counterpart);
    Options options = verifier::WithPreconditions(common, function);
    if (options.remaps.empty() && verifier::PlainName(options.pass) == "RemoveWeightLayoutRewriteBlock")
      options.remaps = verifier::WeightLayoutsOf(function);
    Verdict verdict = verifier::AdaptAndJudge(first, second, options);
    if (!options.observes_internals || verdict.reason != verifier::kNothingToObserve) return verdict;
    return verifier::JudgeInternals(first, second, options).value_or(verdict);
  } catch (const Unsupported& construct) {
    return Verdict{.reason = std::string("cannot model ") + construct.what()};
  } catch (const std::bad_alloc&) {
    return Verdict{.reason = "the machine ran out of memory"};
  }
}

/// Only one length of scalable vectors is tried, so nothing is proved.
void NoteVscale(Verdict& verdict) {
  verdict.assumptions.push_back(fmt::format("vscale is {}", ir::kVscale));
  if (verdict.status != Status::kProved) return;
  verdict.status = Status::kTested;
  verdict.fixed.clear();
  verdict.reason += "; there is no proof, since no other vscale is tried";
}

}  // namespace

std::string_view NameOf(Verdict::Status status) {
  static constexpr auto kNames = std::to_array<std::string_view>({"proved", "tested", "unknown", "invalid", "refuted"});
  return kNames[static_cast<size_t>(status)];
}

Verdict check(const ir::Module& given_before, const ir::Module& given_after, const Options& options) {
  verifier::RequireRemappedBuffers(given_before, options);
  verifier::RequireStage(options.stage);
  const verifier::Contract contract = verifier::ContractOf(options.stage.empty() ? options.pass : options.stage, "");
  const std::optional<ir::Module> bounded_before = WithBoundsRules(given_before, contract, false);
  const std::optional<ir::Module> bounded_after = WithBoundsRules(given_after, contract, true);
  const ir::Module& before = bounded_before ? *bounded_before : given_before;
  const ir::Module& after = bounded_after ? *bounded_after : given_after;
  std::vector<const ir::Function*> entries = verifier::EntriesOf(before);
  const bool has_several = entries.size() > 1;
  if (!options.function.empty()) entries = {before.Find(options.function)};
  if (!entries.empty() && !entries[0])
    throw InputError(fmt::format("{} has no function {}", before.source, options.function));
  if (!options.trace.empty()) verifier::CellTracer::RequireCell(options.trace);
  if (!options.trace.empty() && entries.size() > 1)
    throw InputError(fmt::format("--trace: {} has several functions, so choose one with --func", before.source));
  Options each = options;
  each.allows_unused |= has_several;
  each.tries_proofs &= options.tolerance == 0;
  if (!options.stage.empty()) each.pass = options.stage;
  std::vector<Verdict> verdicts;
  for (const ir::Function* function : entries) {
    std::optional<Verdict> verdict = JudgeFunction(before, *function, after, each);
    if (!verdict) continue;
    if (before.fixes_vscale || after.fixes_vscale) NoteVscale(*verdict);
    if (has_several) verdict->function = function->name;
    if (options.tolerance > 0 && verdict->status == Status::kTested)
      verdict->assumptions.push_back(fmt::format("floats may be off by {} * (1 + |before|)", options.tolerance));
    if (verdict->status == Status::kRefuted) return *verdict;
    verdicts.push_back(std::move(*verdict));
  }
  if (verdicts.empty()) return {.reason = "the two have no function in common"};
  Verdict weakest = Weakest(verdicts);
  if (weakest.floats == FloatMode::kReal) weakest.floats = options.floats;
  return weakest;
}

Verdict Weakest(const std::vector<Verdict>& verdicts) {
  Verdict worst = std::ranges::max(verdicts, {}, [](const Verdict& v) {
    return std::tuple(v.status, !v.fixed.empty(), v.floats == FloatMode::kReal, v.method != "identical");
  });
  if (worst.passes()) worst.assumptions.clear();
  for (const Verdict& verdict : verdicts) {
    for (const std::string& assumption : verdict.assumptions) {
      if (worst.passes() && !std::ranges::contains(worst.assumptions, assumption))
        worst.assumptions.push_back(assumption);
    }
  }
  if (worst.status == Status::kProved && worst.fixed.empty()) worst.function.clear();
  if (std::ranges::contains(verdicts, FloatMode::kReal, &Verdict::floats)) worst.floats = FloatMode::kReal;
  return worst;
}

}  // namespace tircheck
