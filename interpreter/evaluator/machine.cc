#include "interpreter/evaluator/machine.h"

#include <fmt/core.h>

#include "interpreter/evaluator/location.h"
#include "ir/error.h"
#include "ir/print.h"

namespace tircheck::interpreter {

std::string Launch::Name(int thread, int64_t of_block) const {
  const auto coordinates = [&](int64_t number, ir::Axis x) {
    if (extents[x + 1] == 1 && extents[x + 2] == 1) return std::to_string(number);
    const int64_t row = number / extents[x];
    return extents[x + 2] == 1
               ? fmt::format("({}, {})", number % extents[x], row)
               : fmt::format("({}, {}, {})", number % extents[x], row % extents[x + 1], row / extents[x + 1]);
  };
  return fmt::format("thread {} of block {}", coordinates(thread, 0), coordinates(of_block, ir::kFirstBlockAxis));
}

void Machine::Start(const Inputs& given, Domain& values, const RunOptions& limits) {
  inputs = &given;
  domain = &values;
  symbolic = values.AsSymbolic();
  guard = nullptr;
  options = limits;
  planes = values.planes();
  memory.Clear();
  memory.TakeFreedCells();
  first_serial = memory.next_serial();
  outcome = {};
  ++run_number;
  storages.clear();
  strings.clear();
  width = 1;
  mask = {1};
  continued = broken = returned = doubt = {};
  speculations.Clear();
  watches.Clear();
  blind_watches = 0;
  chunk_number = speculated_chunk = 0;
  launch = {};
  ordered_launch.reset();
  races.Start(limits.free_spaces);
  copies.Clear();
  stmt = nullptr;
  loops.clear();
  reads.clear();
  is_lazy = is_in_window = trusts_independence = false;
  call_depth = 0;
  next_check_ = 0;
  filled_at_start_ = Allocation::FilledWords();
}

void Machine::CheckLimitsNow() {
  // Fresh memory can cost far more than the statements that touch it.
  constexpr int64_t kStepsEachFilledCell = 4;
  const int64_t filling = (Allocation::FilledWords() - filled_at_start_) / planes * kStepsEachFilledCell;
  if (std::max(outcome.steps, filling) > options.max_steps)
    throw LimitReached("it needs more work than the time limit allows");
  if (std::chrono::steady_clock::now() > options.deadline) throw LimitReached("it reached the time limit");
  if (!speculations.empty() && speculations.top().log.is_overfull()) GiveUpLanes("");
  next_check_ = outcome.steps + (1 << 18);
}

void Machine::JudgePaceNow(int64_t start, int64_t done, int64_t count, const std::string& name) const {
  const double total =
      static_cast<double>(outcome.steps - start) / static_cast<double>(done) * static_cast<double>(count);
  // Loops with nothing between them repeat this one for certain, and no iteration costs less than an eighth of a step.
  double least = static_cast<double>(count) / 8;
  for (size_t i = loops.size(); done % 64 == 0 && !options.windows && i > 1; --i) {
    const ir::For& outer = *loops[i - 2].loop;
    if (outer.body->As<ir::For>() != loops[i - 1].loop || outer.step || !ir::AsInt(loops[i - 1].loop->extent)) break;
    least *= static_cast<double>(ir::AsInt(outer.extent).value_or(1));
  }
  if (done > 1 && std::max(total, least) > 2 * static_cast<double>(options.max_steps))
    throw LimitReached(fmt::format("the loop over {} needs more work than the time limit allows", name));
}

Moment Machine::Capture(Lane lane) const {
  Moment moment{stmt};
  for (const OpenLoop& open : loops) moment.loops.emplace_back(open.loop->var->name, lane.Of(*open.var));
  for (const Location* location : reads) {
    if (auto read = location->Describe(*this, lane)) moment.reads.push_back(std::move(*read));
  }
  return moment;
}

Fault Machine::FaultAt(FaultKind kind, std::string message, Lane lane) const {
  const bool was_skipped = trusts_independence && kind == FaultKind::kUninitialized;
  return {kind, std::move(message), Capture(lane), false, outcome.is_doubtful || lane.Of(doubt) != 0 || was_skipped};
}

void Machine::Raise(FaultKind kind, std::string message, Lane lane) const {
  throw FaultAt(kind, std::move(message), lane);
}

void Machine::RaiseError(std::string message, Lane lane) const {
  throw Fault{FaultKind::kAssertion, std::move(message), Capture(lane), true,
              outcome.is_doubtful || lane.Of(doubt) != 0};
}

void Machine::RaiseIfRunning(const Index& lanes, int vector_lanes, const Operation& op, const ir::ExprNode& source,
                             const Index* b) const {
  using enum ir::ExprKind;
  const Index running = Both(lanes, MaskFor(vector_lanes));
  if (running.Is(0)) return;
  const Lane lane = Lane::FirstOf(running);
  const std::string text = ir::ToString(ir::Expr(ir::Expr(), &source));
  const Word right = b ? lane.Of(*b) : 0;
  if (op.kind >= kDiv && op.kind <= kFloorMod && right == 0)
    Raise(FaultKind::kDivisionByZero, text + " divides by zero", lane);
  if (op.kind == kLShift || op.kind == kRShift) {
    Raise(FaultKind::kShift, fmt::format("{} shifts {} by {}", text, ToString(op.operand), Show(op.operand, right)),
          lane);
  }
  if (op.kind == kCall) Raise(FaultKind::kOverflow, text + " is undefined for 0", lane);
  Raise(FaultKind::kOverflow, fmt::format("{} overflows {}", text, ToString(op.result)), lane);
}

bool Machine::ConfirmSpeculations() {
  for (size_t i = speculations.size(); i-- > 0;) {
    if (!speculations[i].log.IsIndependent()) {
      *speculations[i].is_dependent = true;
      return false;
    }
    speculations[i].log.MergeInto(i > 0 ? &speculations[i - 1].log : nullptr);
  }
  return true;
}

void Machine::GiveUpLanes(const std::string& what) {
  if (speculations.empty()) throw Unsupported(what);
  *speculations.top().is_dependent = true;
  throw Replan{};
}

}  // namespace tircheck::interpreter
