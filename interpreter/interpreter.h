// The reference interpreter.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "interpreter/allocation.h"
#include "interpreter/domain.h"
#include "interpreter/fault.h"
#include "interpreter/inputs.h"
#include "interpreter/launches.h"
#include "interpreter/store_listener.h"
#include "interpreter/symbolic/risks.h"
#include "interpreter/thread_races.h"
#include "interpreter/trace.h"
#include "ir/module.h"

namespace tircheck::interpreter {

/// What a loop that is bound to a GPU axis means.
enum class Reading : uint8_t {
  /// It is a plain loop, unless it holds something that threads do together, and scopes outside it are ignored.
  kSchedule,
  /// The loops of one tag in a kernel are one axis. Scopes decide who shares what, and blocks must be independent.
  kThreads,
};

/// Some iterations of a loop, by their numbers.
struct Window {
  int64_t first;
  int64_t count;
};
/// The iterations of each of these loops are independent. One that stands inside another is all that the other does.
using Windows = std::unordered_map<const ir::For*, Window>;

struct RunOptions {
  /// The most loop iterations that run side by side. With 1, everything runs one at a time. Results do not depend on
  /// it.
  int max_lanes = 2048;
  /// A step is roughly a nanosecond of work, but the same on every machine.
  int64_t max_steps = INT64_MAX;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// The trace of the program that this one should refine. External functions then reach what they reached there,
  /// however their pointers are spelled here.
  const Trace* model = nullptr;
  StoreListener* listener = nullptr;
  /// The memory in which the threads of a block run free, and so can race. In the rest they run in lockstep.
  SpaceSet free_spaces = 0;
  /// After such a race, the run goes on in lockstep.
  bool tolerates_races = false;
  /// Of these loops, only a window runs.
  const Windows* windows = nullptr;
  /// If set, it receives the launches of kernels, and they do not run.
  std::vector<KernelLaunch>* launches = nullptr;
};

struct Outcome {
  std::optional<Fault> fault;
  /// The first fault in the unused side of a `Select`, `And` or `Or`. Some back ends evaluate that side.
  std::optional<Fault> eager_fault;
  /// The first access that a GPU would refuse for its alignment. The run goes on as if it did not.
  std::optional<Fault> misaligned;
  /// The first view whose strides are not those that it states, or that has none, is not contiguous, and is handed to
  /// a function. The run goes by the strides of its region.
  std::optional<Fault> discontiguous;
  /// The first launch whose extents are not those that its kernel was compiled for. The run goes by the launch.
  std::optional<Fault> mislaunched;
  /// Under RunOptions::tolerates_races: whether there was a race.
  bool raced = false;

  /// What Inputs::storages hold at the end. They refer to the Inputs.
  std::vector<std::unique_ptr<Allocation>> storages;
  /// As an int64 or a float64. Void if nothing was returned.
  ir::Type return_type;
  Cell returned = {};
  Trace trace;
  /// The store statements that ran.
  std::vector<const ir::StmtNode*> stores;

  /// Iterations were left out, and what they might have stored is `undef`.
  bool is_partial = false;
  /// Rounding may have decided a branch or where a store went, so that nothing after it can be trusted.
  bool is_doubtful = false;
  /// It turned a pointer into a number. That number depends on the order of allocations.
  bool exposed_address = false;
  /// The pure external functions that it called, whose results were made up.
  std::set<std::string> uninterpreted;
  /// In a domain of symbols.
  Risks risks;
  int64_t steps = 0;
  /// The most memory that one launch needed to find races.
  int64_t shadow_bytes = 0;
};

/// A function that is ready to run. It learns which of its loops can run as lanes, so later runs are quicker.
/// It belongs to the thread that made it.
class Interpreter {
 public:
  /// The function and all that it calls must be well-formed, and the module must outlive this.
  /// Throws Unsupported.
  Interpreter(const ir::Module& module, const ir::Function& function, Reading reading = Reading::kThreads);
  ~Interpreter();

  /// Throws LimitReached or Unsupported, and in a domain of symbols NeedsValue.
  Outcome Run(const Inputs& inputs, Domain& domain, const RunOptions& options = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tircheck::interpreter
