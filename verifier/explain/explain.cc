#include "verifier/explain/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/print.h"
#include "ir/text.h"
#include "verifier/explain/arrays.h"
#include "verifier/explain/cell_trace.h"
#include "verifier/explain/origin.h"
#include "verifier/explain/pictures.h"

namespace tircheck::verifier {
namespace {

using interpreter::Argument;
using interpreter::Show;

constexpr int64_t kMostValues = 256;
/// Of the memory behind a bare pointer.
constexpr int64_t kPointerValues = 8;

/// "B[1, 2]".
std::string NameCell(const InputSpace& space, const interpreter::Inputs& inputs, const Difference& difference) {
  for (const Slot& slot : space.slots()) {
    const Argument& argument = inputs.arguments[slot.position];
    const auto indices = argument.storage == difference.storage ? argument.IndicesOf(difference.cell) : std::nullopt;
    if (!indices) continue;
    const std::string lane =
        argument.type.is_scalar()
            ? ""
            : fmt::format(", lane {}", (difference.cell - argument.first_cell) % argument.type.lanes);
    return fmt::format("{}[{}]{}", slot.name,
                       indices->empty() ? "()" : Join(*indices, ", ", [](int64_t i) { return std::to_string(i); }),
                       lane);
  }
  return fmt::format("cell {} of {}, which lies between its elements", difference.cell,
                     inputs.storages[difference.storage].name);
}

void ExplainDifference(PairRunner& runner, const Trial& trial, const Difference& difference, bool is_brief,
                       Witness& witness) {
  const interpreter::Inputs inputs = runner.space.Build(trial);
  witness.cell = difference.storage < 0 ? "the returned value" : NameCell(runner.space, inputs, difference);
  witness.before_value = Show(difference.type, difference.before);
  witness.after_value = Show(difference.type, difference.after);
  if (difference.storage < 0) {
    witness.before = runner.before.SceneOf(nullptr, "returns " + witness.before_value);
    witness.after = runner.after.SceneOf(nullptr, "returns " + witness.after_value);
    return;
  }
  const History empty(History::ToParameter(difference.storage, difference.cell), is_brief ? 1 : kWritesToFollow);
  std::array histories{empty, empty};
  const int64_t steps = [&] {
    const PairRunner::Outcomes outcomes = runner.Listen(inputs, histories[0], histories[1]);
    return outcomes.before.steps + outcomes.after.steps;
  }();
  const auto last_store = [&](const Subject& subject, const History& history, const std::string& value) {
    if (history.writes.empty())
      return subject.SceneOf(nullptr, fmt::format("has no store to {}, which is left as {}", witness.cell, value));
    // Generated code may have stored another value than the interpreter does.
    History::Write write = history.writes.back();
    write.value = value;
    return write.SceneIn(subject);
  };
  witness.before = last_store(runner.before, histories[0], witness.before_value);
  witness.after = last_store(runner.after, histories[1], witness.after_value);
  if (!is_brief && !runner.has_rival()) witness.origin = FindOrigin(runner, inputs, std::move(histories), steps);
  for (const Slot& slot : runner.space.slots()) {
    const Argument& argument = inputs.arguments[slot.position];
    if (!is_brief && !witness.picture && slot.param.buffer && argument.storage == difference.storage &&
        argument.IndicesOf(difference.cell))
      witness.picture = DrawCells(slot.name, argument, difference.cells);
  }
  const interpreter::Storage& storage = inputs.storages[difference.storage];
  witness.extent =
      fmt::format("{} of {} {}.",
                  storage.is_unbounded ? Count(difference.count, "cell")
                                       : fmt::format("{} of the {}", difference.count, Count(storage.cells, "cell")),
                  storage.name, difference.count == 1 ? "differs" : "differ");
}

}  // namespace

Witness DescribeInput(const InputSpace& space, const Trial& trial) {
  Witness witness;
  for (size_t i = 0; i < trial.symbols.size(); ++i)
    witness.inputs.push_back({space.symbols()[i].name, space.symbols()[i].var->type, {}, {trial.symbols[i]}});
  const interpreter::Inputs inputs = space.Build(trial);
  for (const Slot& slot : space.slots()) {
    const Argument& argument = inputs.arguments[slot.position];
    const interpreter::Storage& storage = inputs.storages[argument.storage];
    const bool is_bare = !slot.param.buffer && !slot.fixed;
    const int64_t lanes = argument.type.lanes;
    const int64_t cells = is_bare ? kPointerValues : std::min(argument.elements(), kMaxElements) * lanes;
    InputValue& input = witness.inputs.emplace_back(InputValue{slot.name,
                                                               slot.type,
                                                               is_bare ? std::vector{cells} : ArrayShape(argument),
                                                               {},
                                                               !is_bare && cells <= kMostValues});
    for (int64_t i = 0; i < std::min(cells, kMostValues); ++i)
      input.values.push_back(storage.At(argument.CellOf(i / lanes) + i % lanes));
  }
  if (const auto& overlap = trial.overlap) {
    witness.overlap = fmt::format("{} starts {} into {}", space.slots()[overlap->second].name,
                                  Count(overlap->shift, "cell"), space.slots()[overlap->first].name);
  }
  return witness;
}

std::string_view Misdeed(FaultKind kind) {
  switch (kind) {
    case FaultKind::kOutOfBounds:
      return "accesses memory out of bounds";
    case FaultKind::kUninitialized:
      return "uses uninitialised memory";
    case FaultKind::kRace:
      return "has a race";
    case FaultKind::kBarrier:
      return "lets only some threads reach a point where they must meet";
    case FaultKind::kMisaligned:
      return "makes a misaligned access";
    case FaultKind::kOverflow:
      return "overflows";
    case FaultKind::kDivisionByZero:
      return "divides by zero";
    case FaultKind::kShift:
      return "shifts by a count that is out of range";
    case FaultKind::kAssertion:
      return "fails an assertion";
    case FaultKind::kContiguity:
      return "matches a view to a region with other strides";
    case FaultKind::kNontermination:
      return "never ends";
    case FaultKind::kCrash:
      return "crashes";
    default:
      return "is ill-formed";
  }
}

Verdict Explain(PairRunner& runner, const Trial& trial, const Finding& finding, const Options& options) {
  Verdict verdict{Verdict::Status::kRefuted, finding.kind, trial.sample ? "sampled" : "concrete", finding.message};
  Witness& witness = verdict.witness.emplace(DescribeInput(runner.space, trial));
  if (finding.difference) {
    ExplainDifference(runner, trial, *finding.difference, options.screens_with > 0, witness);
    verdict.reason = "changes " + witness.cell;
  } else if (finding.fault && finding.fault_is_before) {
    witness.before = runner.before.SceneOf(finding.fault->moment, finding.fault->message);
    witness.after = runner.after.SceneOf(nullptr, "raises no error");
    verdict.reason = "drops an assertion";
  } else if (finding.fault) {
    witness.after = runner.after.SceneOf(finding.fault->moment, finding.fault->message);
    witness.rival = runner.after.RivalOf(*finding.fault);
    witness.cell = finding.fault->cell;
    if (finding.fault->collision) witness.picture = DrawCollision(*finding.fault->collision, witness.cell);
    witness.extent = finding.message.empty() ? "" : "That is " + finding.message + ".";
    verdict.reason = fmt::format("gives a program that {}", Misdeed(finding.kind));
  }
  if (finding.before_call) witness.before = runner.before.SceneOf(*finding.before_call, "");
  if (finding.after_call) witness.after = runner.after.SceneOf(*finding.after_call, "");
  Illustrate(runner, trial, options, verdict);
  return verdict;
}

void Illustrate(PairRunner& runner, const Trial& trial, const Options& options, Verdict& verdict) {
  if (options.keeps_evidence) verdict.evidence = GatherArrays(runner, trial);
  if (!options.trace.empty()) verdict.trace = TraceCell(runner, runner.space.Build(trial), options.trace);
}

std::array<ir::Listing, 2> ListSides(const Subject& before, const Subject& after, const Witness& witness) {
  const auto identity = [](const std::optional<Scene>& scene) { return scene ? scene->identity : nullptr; };
  const std::optional<Origin>& origin = witness.origin;
  const void* rival = identity(witness.rival);
  return {ir::List(before.functions, {identity(witness.before), witness.after ? nullptr : rival,
                                      origin ? origin->before.identity : nullptr}),
          ir::List(after.functions, {identity(witness.after), witness.after ? rival : nullptr,
                                     origin ? origin->after.identity : nullptr})};
}

}  // namespace tircheck::verifier
