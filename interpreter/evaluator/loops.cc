// Loops.
//
// A `for` loop runs its iterations side by side, as lanes, on the guess that they are independent. Its footprints
// then confirm the guess. If they do not, the loop is marked and the run starts again, so the result is always that
// of running in order. A parallel or vectorized loop promises independence: if its footprints overlap, the second
// run watches it cell by cell to see whether it really races.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "interpreter/evaluator/compiler.h"
#include "interpreter/evaluator/windows.h"
#include "ir/error.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;

constexpr int64_t kMaxWhileIterations = int64_t{1} << 24;
constexpr double kGuessedTrips = 32;

/// Takes note of `break`, `continue` and `return` after an iteration, and hides them from what encloses the loop.
class Exits {
 public:
  explicit Exits(Machine& machine)
      : machine_(machine),
        continued_(std::exchange(machine.continued, {})),
        broken_(std::exchange(machine.broken, {})) {}

  /// Whether any lane goes on to the next iteration.
  bool Absorb() {
    machine_.continued = {};
    machine_.mask = Without(machine_.mask, machine_.broken);
    return !machine_.mask.Is(0);
  }

  Flow Finish() {
    machine_.continued = Either(continued_, machine_.returned);
    machine_.broken = Either(broken_, machine_.returned);
    return machine_.returned.Is(0) ? Flow::kNext : Flow::kLeft;
  }

 private:
  Machine& machine_;
  Index continued_;
  Index broken_;
};

class ForNode final : public StmtNode {
 public:
  ForNode(const ir::StmtNode& stmt, const ir::For& loop, bool is_concurrent)
      : stmt_(stmt), loop_(loop), is_concurrent_(is_concurrent) {}

  Flow Execute(Machine& machine) override {
    const int64_t count = Begin(machine);
    if (count <= 0) return Flow::kNext;
    const Window* window = WindowOf(machine, &loop_);
    skipped_ = window && window->first + window->count <= count ? window->first : 0;
    if (!window || window->first + window->count > count) return Run(machine, count);
    if (plan.may_end_early) throw LimitReached("it cannot be sampled");
    OpenWindow open(machine, plan, is_concurrent_);
    const Flow flow = Run(machine, window->count);
    open.Close();
    return flow;
  }

  Flow Run(Machine& machine, int64_t count) {
    const Machine::Masked keep(machine, machine.mask);
    Exits exits(machine);
    machine.loops.push_back({&loop_, &var.value});
    const int64_t room =
        plan.is_dependent ? 1 : std::max(machine.options.max_lanes / (machine.width * plan.inner_lanes), 1);
    const bool is_checked = is_concurrent_ && count > 1;
    if (is_checked && (plan.is_dependent || machine.options.max_lanes == 1)) {
      RunWatched(machine, exits, count);
    } else if (is_checked || (room > 1 && count > 1)) {
      RunSpeculated(machine, exits, count, room);
    } else {
      for (int64_t t = 0; t < count && Iterate(machine, exits, t, 1, count); ++t) {
      }
    }
    machine.loops.pop_back();
    return exits.Finish();
  }

  IndexNode* min = nullptr;
  IndexNode* extent = nullptr;
  IndexNode* step = nullptr;
  IndexNode var;
  StmtNode* body = nullptr;
  LoopPlan plan;

 private:
  /// Evaluates the bounds, once. Returns the greatest number of iterations that any lane makes.
  int64_t Begin(Machine& machine) {
    machine.BeginStatement(&stmt_, 4);
    const Index first = Confine(min->Get(machine), machine.mask);
    trips_ = Confine(extent->Get(machine), machine.mask);
    const Index stride = Confine(step->Get(machine), machine.mask);
    machine.CommitToDoubt();
    start_steps_ = machine.outcome.steps;
    if (trips_.greatest() <= 0) {
      if (trips_.base < 0 && !loop_.extent->type.is_signed())
        throw LimitReached("a loop has more than 2^63 iterations");
      return 0;
    }
    const ir::Type type = loop_.var->type;
    if (!first.Is(0) || loop_.extent->type != type) {
      const Index end = Confine(Calculate(machine, kAdd, first, trips_), machine.mask);
      if (Wrap(type, end.greatest()) != end.greatest())
        machine.Raise(FaultKind::kOverflow, "the end of the loop overflows " + ToString(type));
    }
    if (!stride.Is(1)) {
      const Index stuck = Both(Calculate(machine, kLE, stride, {0}), Calculate(machine, kGT, trips_, {0}));
      if (!stuck.Is(0))
        machine.Raise(FaultKind::kNontermination, "the loop's step is not positive", Lane::FirstOf(stuck));
      trips_ =
          Calculate(machine, kFloorDiv, Calculate(machine, kSub, trips_, {1}), Calculate(machine, kMax, stride, {1}));
      Accumulate(machine, trips_, {1});
    }
    return trips_.greatest();
  }

  /// Runs `lanes` iterations from number `first` on. Returns whether the loop goes on.
  bool Iterate(Machine& machine, Exits& exits, int64_t first, int lanes, int64_t count) {
    Index number{first + skipped_};
    if (lanes > 1) number.pattern = Iota(machine.width, lanes).pattern;
    const int width = std::exchange(machine.width, machine.width * lanes);
    Flow flow = Flow::kNext;
    if (trips_.is_uniform()) {
      SetVar(machine, number);
      flow = body->Execute(machine);
    } else if (Index running = Both(machine.mask, Calculate(machine, kLT, number, trips_)); !running.Is(0)) {
      const Machine::Masked masked(machine, std::move(running));
      SetVar(machine, number);
      flow = body->Execute(machine);
    }
    machine.width = width;
    machine.outcome.steps += 4;
    if (!plan.may_end_early) machine.JudgePace(start_steps_, first + lanes, count, loop_.var->name);
    machine.CheckLimits();
    return flow == Flow::kNext || exits.Absorb();
  }

  void SetVar(Machine& machine, const Index& number) {
    var.value = step->value.Is(1) ? number : Calculate(machine, kMul, number, step->value);
    Accumulate(machine, var.value, min->value);
  }

  /// Adds `change` to the watchers of each allocation that the loop stores to.
  void WatchTargets(Machine& machine, int change) {
    for (IndexNode* target : plan.targets) {
      const Index pointer = Confine(target->value, machine.mask.Is(0) ? Index{1} : machine.mask);
      if (change > 0 && Memory::StartOf(pointer.base) != Memory::StartOf(pointer.greatest())) {
        machine.GiveUpLanes("a pointer whose allocation differs between threads");
      }
      if (Allocation* allocation = machine.memory.Find(pointer.base)) allocation->watchers += change;
    }
  }

  void RunSpeculated(Machine& machine, Exits& exits, int64_t count, int64_t room) {
    WatchTargets(machine, 1);
    FootprintLog* outer = machine.speculations.empty() ? nullptr : &machine.speculations.top().log;
    Speculation& speculation = machine.speculations.Push();
    speculation.is_dependent = &plan.is_dependent;
    speculation.log.Open(machine.width, machine.launch.threads, machine.memory.next_serial());
    const int64_t chunks = (count - 1) / room + 1;
    const int64_t size = (count - 1) / chunks + 1;
    const bool is_outermost = machine.speculated_chunk == 0;
    for (int64_t first = 0; first < count; first += size) {
      const auto lanes = static_cast<int>(std::min(size, count - first));
      const bool is_peeled = is_outermost && lanes > 1 && machine.peeled_chunks.contains(++machine.chunk_number);
      if (is_outermost && lanes > 1 && !is_peeled) machine.speculated_chunk = machine.chunk_number;
      for (int i = 0; i < (is_peeled ? lanes : 1); ++i) {
        speculation.log.BeginChunk(first + i, is_peeled ? 1 : lanes);
        Iterate(machine, exits, first + i, is_peeled ? 1 : lanes, count);
      }
      if (is_outermost) machine.speculated_chunk = 0;
      // A serial loop's chunks run in order. A concurrent one's must be independent of each other too.
      if (is_concurrent_ && first + size < count) continue;
      if (!speculation.log.IsIndependent()) machine.GiveUpLanes("");
      speculation.log.MergeInto(outer);
    }
    machine.speculations.Pop();
    WatchTargets(machine, -1);
  }

  void RunWatched(Machine& machine, Exits& exits, int64_t count) {
    WatchTargets(machine, 1);
    Watch& watch = machine.watches.Push();
    watch.races.Open(machine.memory.next_serial());
    watch.loop = &loop_;
    watch.min = &min->value;
    watch.step = &step->value;
    machine.blind_watches += plan.has_unknown_stores ? 1 : 0;
    for (int64_t t = 0; t < count; ++t) {
      watch.races.BeginIteration(t);
      if (!Iterate(machine, exits, t, 1, count)) break;
    }
    machine.blind_watches -= plan.has_unknown_stores ? 1 : 0;
    machine.watches.Pop();
    WatchTargets(machine, -1);
  }

  const ir::StmtNode& stmt_;
  const ir::For& loop_;
  bool is_concurrent_;
  Index trips_;
  int64_t skipped_ = 0;
  int64_t start_steps_ = 0;
};

/// Finds a `while` loop that has come back to a state that it was in, by Brent's method. Only a few iterations after
/// each checkpoint are compared, since that takes a hash of all memory.
class CycleFinder {
 public:
  bool Repeats(Machine& machine, int64_t iteration) {
    constexpr int64_t kFirstCheckpoint = 1024;
    constexpr int64_t kLongestCycle = 64;
    const auto checkpoint = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(iteration)));
    if (iteration < kFirstCheckpoint || iteration > checkpoint + kLongestCycle ||
        (iteration != checkpoint && state_ == 0))
      return false;
    const uint64_t memory = machine.memory.Digest();
    const uint64_t state = memory == 0 ? 0 : Mix(memory, machine.outcome.trace.size(), machine.mask.pattern.id());
    if (iteration == checkpoint) state_ = state;
    return iteration != checkpoint && state == state_;
  }

 private:
  uint64_t state_ = 0;
};

}  // namespace

double LoopPlan::Update(int max_lanes) {
  double heaviest = own_cost;
  double cost = own_cost + 1;
  inner_lanes = vector_lanes;
  for (LoopPlan* loop : inner) {
    const double loop_cost = loop->Update(max_lanes);
    cost += loop_cost;
    if (loop_cost <= heaviest) continue;
    heaviest = loop_cost;
    inner_lanes =
        static_cast<int>(std::min<double>(loop->inner_lanes * (loop->is_dependent ? 1 : loop->trips), max_lanes));
  }
  return cost * trips;
}

StmtNode* Compiler::CompileFor(const ir::StmtNode& stmt, const ir::For& loop, bool is_checked) {
  auto* node = New<ForNode>(stmt, loop, is_checked);
  const LoopSet outer_loops = Tracking([&] {
    node->min = CompileIndex(loop.min, "a loop bound");
    node->step = loop.step ? CompileIndex(loop.step, "a loop bound") : Constant(1);
  });
  node->extent = CompileIndex(loop.extent, "a loop bound");
  const auto extent = ir::AsInt(loop.extent);
  node->plan.trips = extent ? std::max(static_cast<double>(*extent), 1.0) : kGuessedTrips;
  (plans_.empty() ? routine_.plan : *plans_.back()).inner.push_back(&node->plan);
  const Scope scope(bindings_);
  bindings_.Define(loop.var.get(), {.value = {&node->var}, .loops = outer_loops | LoopBit(plans_.size())});
  plans_.push_back(&node->plan);
  LoopPlan* outer = std::exchange(breakable_, &node->plan);
  const bool was_innermost = std::exchange(threads_.is_innermost, loop.kind == ir::ForKind::kThreadBinding);
  node->body = CompileBody(loop.body);
  threads_.is_innermost = was_innermost;
  breakable_ = outer;
  plans_.pop_back();
  return node;
}

StmtNode* Compiler::CompileWhile(const ir::StmtNode& stmt, const ir::While& loop) {
  // A condition may build a call's arguments on the stack.
  const int allocations = allocations_;
  IndexNode* condition = CompileCondition(loop.condition);
  allocations_ = allocations;
  LoopPlan* outer = std::exchange(breakable_, nullptr);
  const bool was_innermost = std::exchange(threads_.is_innermost, false);
  StmtNode* body = CompileBody(loop.body);
  threads_.is_innermost = was_innermost;
  breakable_ = outer;
  return NewStmt([&stmt, condition, body, cost = loop.condition->size + 4](Machine& machine) {
    const Machine::Masked keep(machine, machine.mask);
    Exits exits(machine);
    CycleFinder cycles;
    for (int64_t iteration = 1;; ++iteration) {
      machine.BeginStatement(&stmt, cost);
      const size_t scope = machine.memory.OpenScope();
      machine.mask = Both(machine.mask, condition->Get(machine));
      machine.reads.clear();
      machine.memory.CloseScope(scope);
      machine.CommitToDoubt();
      if (machine.mask.Is(0)) break;
      if (cycles.Repeats(machine, iteration))
        machine.Raise(FaultKind::kNontermination, "the loop never ends: it returns to a state that it was in",
                      Lane::FirstOf(machine.mask));
      if (iteration * machine.width > kMaxWhileIterations && !machine.speculations.empty() && machine.width > 1)
        machine.GiveUpLanes("");
      if (iteration > kMaxWhileIterations)
        throw LimitReached("a while loop makes more iterations than the limit of 2^24");
      machine.CheckLimits();
      if (body->Execute(machine) == Flow::kLeft && !exits.Absorb()) break;
    }
    return exits.Finish();
  });
}

}  // namespace tircheck::interpreter
