#include "verifier/execute.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/error.h"
#include "verifier/adapt/bounds.h"
#include "verifier/concrete/pair_runner.h"
#include "verifier/concrete/trials.h"
#include "verifier/explain/arrays.h"
#include "verifier/explain/cell_trace.h"

namespace tircheck {
namespace {

using interpreter::Argument;
using verifier::Slot;
using verifier::Symbol;

constexpr int64_t kShownValues = 256;
constexpr int64_t kMostSavedCells = int64_t{1} << 28;

verifier::Trial ChooseInput(const verifier::InputSpace& space, const verifier::Survey& survey, const Options& options) {
  for (const Symbol& symbol : space.symbols()) {
    if (!options.inputs.empty() && !symbol.fixed && symbol.role == Symbol::Role::kScalar) {
      throw InputError(fmt::format("{}: there is no value for the scalar {}", options.inputs_file, symbol.name));
    }
  }
  verifier::TrialSource source(space, survey, survey, options, false);
  std::optional<verifier::Trial> trial = source.Propose(0, 0);
  if (!trial) throw InputError("the shapes of the inputs, the sizes and the assumptions contradict each other");
  source.Tame(*trial, 1);
  if (!options.inputs.empty()) std::ranges::fill(trial->contents, verifier::Contents{.style = verifier::Style::kZero});
  return *trial;
}

void Collect(const Slot& slot, const verifier::ParameterCells& cells, bool wants_arrays, Execution& execution) {
  InputValue& shown =
      execution.values.emplace_back(InputValue{slot.name, slot.type, cells.shape(), {}, cells.size() <= kShownValues});
  for (int64_t i = 0; i < std::min(cells.size(), kShownValues); ++i) shown.values.push_back(cells(i));
  if (!wants_arrays) return;
  if (cells.size() > kMostSavedCells)
    throw interpreter::LimitReached(slot.name + " has more cells than the limit of 2^28 that can be saved");
  execution.arrays.push_back(verifier::MakeArray(slot.name, slot.type, cells.shape(), cells));
}

}  // namespace

Execution Execute(const ir::Module& given, const RunRequest& request, const Options& options) {
  const std::optional<ir::Module> bounded = verifier::WithBoundsRules(given, {}, false);
  const ir::Module& module = bounded ? *bounded : given;
  const verifier::Subject subject(module, verifier::ChooseFunction(module, request.function, "--func"));
  if (subject.defect)
    return {FaultKind::kIllFormed, subject.SceneOf(subject.defect->stmt.get(), subject.defect->message)};
  const verifier::Survey survey = verifier::SurveyOf(subject);
  const verifier::InputSpace space(subject, survey, options);
  const verifier::Trial trial = ChooseInput(space, survey, options);
  const interpreter::Inputs inputs = space.Build(trial);
  interpreter::Domain concrete;
  const verifier::Threading threading = verifier::ThreadingOf(subject, request.race_free);
  interpreter::RunOptions limits = verifier::LimitsFor(options);
  limits.free_spaces = threading.free_spaces;
  std::optional<verifier::CellTracer> tracer;
  if (!options.trace.empty()) limits.listener = &tracer.emplace(options.trace, space, inputs).listener(0);
  const interpreter::Outcome outcome =
      interpreter::Interpreter(module, subject.entry, threading.reading).Run(inputs, concrete, limits);
  Execution execution{.shadow_bytes = outcome.shadow_bytes};
  if (tracer) execution.trace = tracer->Finish({&subject});
  for (size_t i = 0; i < trial.symbols.size(); ++i)
    execution.values.push_back({space.symbols()[i].name, space.symbols()[i].var->type, {}, {trial.symbols[i]}});
  if (const auto& fault = outcome.fault           ? outcome.fault
                          : outcome.discontiguous ? outcome.discontiguous
                          : outcome.misaligned    ? outcome.misaligned
                                                  : outcome.mislaunched) {
    execution.fault = fault->kind;
    execution.scene = subject.SceneOf(fault->moment, fault->message);
    execution.rival = subject.RivalOf(*fault);
    execution.cell = fault->cell;
    return execution;
  }
  for (const Slot& slot : space.slots()) {
    const Argument& argument = inputs.arguments[slot.position];
    Collect(slot, {argument, *outcome.storages[argument.storage]}, request.wants_arrays, execution);
  }
  if (!outcome.return_type.is_void()) execution.returned = {"return", outcome.return_type, {}, {outcome.returned[0]}};
  for (const interpreter::ExternalCall& call : outcome.trace) execution.external_calls.push_back(call.name);
  execution.external_calls.insert(execution.external_calls.end(), outcome.uninterpreted.begin(),
                                  outcome.uninterpreted.end());
  return execution;
}

}  // namespace tircheck
