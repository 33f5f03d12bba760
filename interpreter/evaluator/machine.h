// The state of one run.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "interpreter/async_queues.h"
#include "interpreter/footprints.h"
#include "interpreter/interpreter.h"
#include "interpreter/memory.h"
#include "interpreter/race_watch.h"
#include "interpreter/symbolic/symbol.h"

namespace tircheck::interpreter {

class Program;
class Location;

/// Thrown to start the run again, after something was learned about which loops can run as lanes.
struct Replan {};

/// A lane, out of so many.
struct Lane {
  int64_t number = 0;
  int64_t width = 1;

  static Lane FirstOf(const Index& mask) { return {FirstLane(mask), mask.size()}; }
  Word Of(const Index& index) const { return index.At(number, width); }
};

/// A loop that is running.
struct OpenLoop {
  const ir::For* loop;
  const Index* var;
};

/// A running loop whose iterations are taken to be independent until its log says otherwise.
struct Speculation {
  FootprintLog log;
  /// Set to give up on it.
  bool* is_dependent = nullptr;
};

/// A running parallel or vectorized loop that is checked cell by cell.
struct Watch {
  RaceWatch races;
  const ir::For* loop = nullptr;
  /// Its variable's first value, and its step.
  const Index* min = nullptr;
  const Index* step = nullptr;
};

/// The kernel that is running. Its threads are the outermost lanes, with `threadIdx.x` counting fastest.
struct Launch {
  std::array<int64_t, ir::kAxes> extents = {1, 1, 1, 1, 1, 1};
  int threads = 1;
  /// With `blockIdx.x` counting fastest.
  int64_t block = 0;
  /// The size of `shared.dyn`, if the host gave one.
  std::optional<int64_t> dynamic_bytes = {};
  /// By allocation site. The hardware gives a site the same memory each time that it runs.
  std::unordered_map<const void*, std::shared_ptr<Shadow>> shadows = {};

  /// "thread (3, 1) of block 2".
  std::string Name(int thread, int64_t of_block) const;
};

/// A stack that keeps its items when they are popped, so that their memory is used again.
template <typename Item>
class Pool {
 public:
  Item& Push() {
    if (size_ == items_.size()) items_.push_back(std::make_unique<Item>());
    return *items_[size_++];
  }
  void Pop() { --size_; }
  void Clear() { size_ = 0; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Item& operator[](size_t i) { return *items_[i]; }
  Item& top() { return *items_[size_ - 1]; }

 private:
  std::vector<std::unique_ptr<Item>> items_;
  size_t size_ = 0;
};

class Machine {
 public:
  explicit Machine(Program& owner) : program(owner) {}

  /// Forgets the last attempt.
  void Start(const Inputs& given, Domain& values, const RunOptions& limits);

  Program& program;
  const Inputs* inputs = nullptr;
  Domain* domain = nullptr;
  /// The same domain if it is one of symbols, and otherwise null.
  SymbolicDomain* symbolic = nullptr;
  RunOptions options;
  int planes = 1;
  Memory memory;
  Outcome outcome;
  /// That of the run's first allocation.
  int64_t first_serial = 0;
  /// Pointers to Inputs::storages.
  std::vector<Word> storages;
  std::unordered_map<std::string, Word> strings;

  // Lanes. A vector expression has `width` times its own lanes.

  int width = 1;
  /// The lanes that are running: never none.
  Index mask{1};
  /// The lanes that have left the present iteration, its loop, and the function.
  Index continued;
  Index broken;
  Index returned;
  Pool<Speculation> speculations;
  Pool<Watch> watches;
  /// How many open watches must hear of every access, since they cannot tell what their loop stores to.
  int blind_watches = 0;

  /// Numbers the outermost groups of iterations that run as lanes. After a fault in one, the run starts again and
  /// takes that group one iteration at a time: lanes are not in program order, so the fault may not be the first,
  /// or even real.
  /// How many runs have begun.
  int64_t run_number = 0;
  int64_t chunk_number = 0;
  /// The group that is running, or 0.
  int64_t speculated_chunk = 0;
  std::unordered_set<int64_t> peeled_chunks;

  /// Only some iterations of an open loop run, and nothing checks that those of one such loop are independent.
  bool is_in_window = false;
  bool trusts_independence = false;

  // Threads.

  Launch launch;
  /// What the host has asked for, until the kernel that it calls takes it.
  std::optional<Launch> ordered_launch;
  ThreadRaces races;
  AsyncQueues copies;
  /// The statement that each Stamp::site names. The first is null.
  std::vector<const ir::StmtNode*> sites = {nullptr};

  std::string NameOfThread(Lane lane) const {
    return launch.Name(static_cast<int>(lane.number * launch.threads / lane.width), launch.block);
  }

  // What is running, for messages.

  const ir::StmtNode* stmt = nullptr;
  std::vector<OpenLoop> loops;
  std::vector<const Location*> reads;
  /// The lanes in which this statement has made an index or a condition out of a doubtful value.
  Index doubt;

  /// Set once the unused side of a `Select`, `And` or `Or` has faulted. They are skipped from then on.
  bool is_lazy = false;
  /// In a side of a choice, among symbols: for each lane, the guard that Risks takes.
  const Data* guard = nullptr;
  int call_depth = 0;

  /// `use` names what needs the word's value.
  Word ValueOf(Word word, const char* use) const { return symbolic && IsSymbol(word) ? throw NeedsValue(use) : word; }

  void BeginStatement(const ir::StmtNode* source, int64_t cost) {
    stmt = source;
    reads.clear();
    doubt.Set(0);
    outcome.steps += cost * (64 + width) / 8;
  }
  /// Call when what this statement has evaluated decides what runs, or where a store goes.
  void CommitToDoubt() { outcome.is_doubtful |= !doubt.Is(0); }
  void CheckLimits() {
    outcome.steps += memory.TakeFreedCells() / 2;
    if (outcome.steps >= next_check_) CheckLimitsNow();
  }

  /// Gives up at once on a loop that has taken the steps since `start` for `done` of its `count` iterations, and so
  /// could not end within the limit.
  void JudgePace(int64_t start, int64_t done, int64_t count, const std::string& name) const {
    if (outcome.steps - start > std::min(kStepsToJudgePace, options.max_steps / 16))
      JudgePaceNow(start, done, count, name);
  }

  /// The running lanes, as a mask for an expression of so many vector lanes.
  Index MaskFor(int lanes) const {
    return mask.size() <= width || mask.size() == width * lanes ? mask : AnyWithin(mask, width);
  }

  Moment Capture(Lane lane = {}) const;
  Fault FaultAt(FaultKind kind, std::string message, Lane lane = {}) const;
  [[noreturn]] void Raise(FaultKind kind, std::string message, Lane lane = {}) const;
  /// Raises an error that the program itself defines, such as a failed assertion.
  [[noreturn]] void RaiseError(std::string message, Lane lane = {}) const;
  /// Raises the fault of an undefined operation, if one of `lanes` is running.
  void RaiseIfRunning(const Index& lanes, int vector_lanes, const Operation& op, const ir::ExprNode& source,
                      const Index* b) const;
  /// Stops running the innermost speculated loop as lanes. Throws Unsupported(`what`) if there is none.
  [[noreturn]] void GiveUpLanes(const std::string& what);

  /// After a fault: whether what the open loops have done so far was independent. If not, the loop is marked.
  bool ConfirmSpeculations();

  /// A register for an operand, which is given back when this goes.
  class Temporary {
   public:
    explicit Temporary(Machine& machine) : machine_(machine), data_(machine.registers_.Push()) {}
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;
    ~Temporary() { machine_.registers_.Pop(); }
    Data& operator*() const { return data_; }
    Data* operator->() const { return &data_; }

   private:
    Machine& machine_;
    Data& data_;
  };

  /// Runs only these lanes while it lives.
  class Masked {
   public:
    Masked(Machine& machine, Index lanes) : machine_(machine), outer_(std::exchange(machine.mask, std::move(lanes))) {}
    Masked(const Masked&) = delete;
    Masked& operator=(const Masked&) = delete;
    ~Masked() { machine_.mask = std::move(outer_); }

   private:
    Machine& machine_;
    Index outer_;
  };

 private:
  /// After this much work, a loop's pace is trusted to foretell its total.
  static constexpr int64_t kStepsToJudgePace = int64_t{1} << 26;

  void CheckLimitsNow();
  void JudgePaceNow(int64_t start, int64_t done, int64_t count, const std::string& name) const;

  Pool<Data> registers_;
  int64_t next_check_ = 0;
  int64_t filled_at_start_ = 0;
};

}  // namespace tircheck::interpreter
