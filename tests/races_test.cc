// The race detector against a plain model of threads, on random kernels.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "tests/generator.h"
#include "tests/support.h"

namespace tircheck::test {
namespace {

using interpreter::Word;

constexpr int kWarp = 32;
constexpr int kCells = 160;

/// One statement. The threads from `first` to below `last` touch the cell `(thread / group * stride + start) % kCells`,
/// and each block `shift` further on.
struct Step {
  enum Kind : uint8_t { kLoad, kStore, kBarrier, kWarpBarrier };
  Kind kind;
  bool is_global;
  int first;
  int last;
  int group;
  int stride;
  int start;
  int shift;
  /// What a store writes: a number of its own, or else one that depends on the cell alone, so that stores may agree.
  bool is_unique;
  int salt;

  bool Runs(int thread) const { return kind <= kStore && thread >= first && thread < last; }
  int Cell(int block, int thread) const { return (thread / group * stride + start + block * shift) % kCells; }
};

struct Kernel {
  int blocks = 1 + Pick(2);
  int threads = std::array{2, 5, 40, 64}[Pick(4)];
  std::vector<Step> steps;

  explicit Kernel(bool has_unique_values) {
    for (int count = 2 + Pick(7); count > 0; --count) {
      const int first = Pick(2) == 0 ? 0 : Pick(threads);
      const auto kind = static_cast<Step::Kind>(std::array{0, 0, 1, 1, 1, 2, 2, 3}[Pick(8)]);
      const bool is_unique = has_unique_values || Pick(6) == 0;
      steps.push_back({kind, Pick(3) == 0, first, Pick(2) == 0 ? threads : first + 1,
                       kind == Step::kStore && is_unique ? 1 : std::array{1, 1, 2, 64}[Pick(4)], 1 + Pick(4) / 3,
                       std::array{0, 0, 1, 32, 64}[Pick(5)], std::array{0, 80, 80}[Pick(3)], is_unique, Pick(4) / 3});
      // As an accumulator does.
      for (int repeats = Pick(4) == 0 ? 3 : 0; repeats > 0; --repeats) steps.push_back(steps.back());
    }
  }

  int Slot(size_t step, int block, int thread) const {
    return (static_cast<int>(step) * blocks + block) * threads + thread;
  }
  Word Value(size_t step, int block, int thread) const {
    return steps[step].is_unique ? 1000 + Slot(step, block, thread)
                                 : 2 * steps[step].Cell(block, thread) + steps[step].salt;
  }

  std::string Text() const {
    std::string text = fmt::format(
        "bx = T.launch_thread(\"blockIdx.x\", {0})\ntx = T.launch_thread(\"threadIdx.x\", {1})\n"
        "S = T.alloc_shared(({2},), \"int32\")\nfor i in range({2}):\n    if i % {1} == tx:\n        S[i] = -1\n"
        "T.tvm_storage_sync(\"shared\")\n",
        blocks, threads, kCells);
    for (size_t i = 0; i < steps.size(); ++i) {
      const Step& step = steps[i];
      if (step.kind > Step::kStore) {
        text += fmt::format("T.tvm_storage_sync(\"{}\")\n", step.kind == Step::kBarrier ? "shared" : "warp");
        continue;
      }
      const std::string cell =
          fmt::format("(tx // {} * {} + {} + bx * {}) % {}", step.group, step.stride, step.start, step.shift, kCells);
      const std::string place = fmt::format("{}[{}]", step.is_global ? "G" : "S", cell);
      const std::string slot = fmt::format("({} + bx) * {} + tx", i * blocks, threads);
      text += fmt::format("if {} <= tx and tx < {}:\n    ", step.first, step.last);
      text += step.kind == Step::kLoad ? fmt::format("Seen[{}] = {}\n", slot, place)
              : step.is_unique         ? fmt::format("{} = 1000 + {}\n", place, slot)
                                       : fmt::format("{} = 2 * ({}) + {}\n", place, cell, step.salt);
    }
    return text;
  }

  bool IsOrdered(size_t earlier, int block, int thread, size_t later, int other_block, int other) const {
    bool is_ordered = thread == other;
    for (size_t i = earlier; i < later; ++i)
      is_ordered |=
          steps[i].kind == Step::kBarrier || (steps[i].kind == Step::kWarpBarrier && thread / kWarp == other / kWarp);
    return is_ordered && block == other_block;
  }

  /// Whether two unordered accesses, one a store, meet in a cell.
  bool HasConflict() const {
    std::map<int, std::vector<std::tuple<size_t, int, int>>> accesses;
    for (size_t i = 0; i < steps.size(); ++i) {
      for (int id = 0; id < blocks * threads; ++id) {
        const int block = id / threads;
        if (!steps[i].Runs(id % threads)) continue;
        auto& earlier = accesses[(steps[i].is_global ? 0 : block + 1) * kCells + steps[i].Cell(block, id % threads)];
        for (const auto& [k, its_block, its_thread] : earlier) {
          const bool stores = steps[i].kind == Step::kStore || steps[k].kind == Step::kStore;
          if (stores && !IsOrdered(k, its_block, its_thread, i, block, id % threads)) return true;
        }
        earlier.emplace_back(i, block, id % threads);
      }
    }
    return false;
  }

  /// Global memory and what was loaded, after one random interleaving.
  std::array<std::vector<Word>, 2> Interleave(std::mt19937& random) const {
    std::vector<std::vector<Word>> memories(blocks + 1, std::vector<Word>(kCells, -1));
    std::vector<Word> seen(Slot(steps.size(), 0, 0), -1);
    std::vector<size_t> next(static_cast<size_t>(blocks) * threads);
    for (size_t left = next.size() * steps.size(); left > 0;) {
      const auto id = static_cast<int>(random() % next.size());
      const int block = id / threads;
      const int thread = id % threads;
      // A thread runs ahead for a while, which finds more than taking turns does.
      for (size_t burst = 1 + random() % steps.size(); burst > 0 && next[id] < steps.size();
           --burst, --left, ++next[id]) {
        const Step& step = steps[next[id]];
        bool must_wait = false;
        for (int other = 0; step.kind > Step::kStore && other < threads; ++other) {
          must_wait |= next[block * threads + other] < next[id] &&
                       (step.kind == Step::kBarrier || other / kWarp == thread / kWarp);
        }
        if (must_wait) break;
        if (!step.Runs(thread)) continue;
        Word& cell = memories[step.is_global ? 0 : block + 1][step.Cell(block, thread)];
        if (step.kind == Step::kLoad) seen[Slot(next[id], block, thread)] = cell;
        if (step.kind == Step::kStore) cell = Value(next[id], block, thread);
      }
    }
    return {memories[0], seen};
  }

  /// Empty if it races.
  std::optional<std::array<std::vector<Word>, 2>> Interpret() const {
    const int slots = Slot(steps.size(), 0, 0);
    RC_LOG() << Text();
    const ir::Module module =
        Program(fmt::format(R"(G: T.Buffer(({},), "int32"), Seen: T.Buffer(({},), "int32"))", kCells, slots), Text());
    interpreter::Inputs inputs;
    for (const int cells : {kCells, slots}) AddTensor(inputs, ir::Type::Int(32), {cells}, std::vector<Word>(cells, -1));
    interpreter::Domain concrete;
    const interpreter::Outcome outcome = interpreter::Interpreter(module, module.functions[0])
                                             .Run(inputs, concrete, {.free_spaces = interpreter::kAllSpaces});
    RC_TAG(outcome.fault ? "races" : "does not race");
    if (outcome.fault) RC_ASSERT(outcome.fault->kind == interpreter::FaultKind::kRace);
    return outcome.fault ? std::nullopt : std::optional(std::array{CellsOf(outcome, 0), CellsOf(outcome, 1)});
  }
};

RC_GTEST_PROP(Races, AreFoundExactlyWhereUnorderedAccessesConflict, ()) {
  const Kernel kernel(true);
  RC_ASSERT(kernel.HasConflict() == !kernel.Interpret());
}

RC_GTEST_PROP(Races, WithoutOneEveryInterleavingGivesTheSame, ()) {
  const Kernel kernel(false);
  const auto result = kernel.Interpret();
  RC_ASSERT(result || kernel.HasConflict());
  std::mt19937 random(Pick(1000));
  for (int i = 0; result && i < 20; ++i) RC_ASSERT(kernel.Interleave(random) == *result);
}

RC_GTEST_PROP(Races, LoopsInLockstepAgreeWithOneIterationAtATime, ()) {
  const auto place = [] {
    return fmt::format("G[tx * {} + i * {} + j * {} + {}]", Pick(9), Pick(5), Pick(3), Pick(4));
  };
  std::string text = fmt::format("tx = T.launch_thread(\"threadIdx.x\", {})\nfor i, j in T.grid(3, 2):\n", 2 + Pick(5));
  for (int count = 1 + Pick(2); count > 0; --count) {
    const std::string target = place();
    text += fmt::format("    if tx != {}:\n        {} = {} ^ tx + 8 * i\n", Pick(8), target,
                        Pick(2) == 0 ? target : place());
  }
  RC_LOG() << text;
  const ir::Module module = Program(R"(G: T.Buffer((64,), "int32"))", text);
  std::vector<Word> cells(64);
  std::iota(cells.begin(), cells.end(), 100);
  interpreter::Inputs inputs;
  AddTensor(inputs, ir::Type::Int(32), {64}, cells);
  interpreter::Domain concrete;
  const auto run = [&](int lanes) {
    return CellsOf(interpreter::Interpreter(module, module.functions[0]).Run(inputs, concrete, {.max_lanes = lanes}),
                   0);
  };
  RC_ASSERT(run(2048) == run(1));
}

}  // namespace
}  // namespace tircheck::test
