#include "interpreter/evaluator/machine.h"

#include <fmt/core.h>

#include "interpreter/evaluator/location.h"
#include "ir/error.h"
#include "ir/print.h"

namespace tircheck::interpreter {

void Machine::Start(const Inputs& given, Domain& values, const RunOptions& limits) {
  inputs = &given;
  domain = &values;
  options = limits;
  planes = values.planes();
  memory.Clear();
  outcome = {};
  storages.clear();
  strings.clear();
  width = 1;
  mask = {1};
  continued = broken = returned = doubt = {};
  speculations.Clear();
  watches.Clear();
  blind_watches = 0;
  chunk_number = speculated_chunk = 0;
  stmt = nullptr;
  loops.clear();
  reads.clear();
  is_lazy = false;
  call_depth = 0;
  next_check_ = 0;
}

void Machine::CheckLimitsNow() {
  if (outcome.steps > options.max_steps) throw LimitReached("it needs more work than the time limit allows");
  if (std::chrono::steady_clock::now() > options.deadline) throw LimitReached("it reached the time limit");
  if (!speculations.empty() && speculations.top().log.is_overfull()) GiveUpLanes("");
  next_check_ = outcome.steps + (1 << 18);
}

Moment Machine::Capture(Lane lane) const {
  Moment moment{stmt};
  for (const OpenLoop& open : loops) moment.loops.emplace_back(open.loop->var->name, lane.Of(*open.var));
  for (const Location* location : reads) {
    if (auto read = location->Describe(*this, lane)) moment.reads.push_back(std::move(*read));
  }
  return moment;
}

void Machine::Raise(FaultKind kind, std::string message, Lane lane) const {
  throw Fault{kind, std::move(message), Capture(lane), false, outcome.is_doubtful || lane.Of(doubt) != 0};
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
