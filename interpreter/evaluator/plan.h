// What the compiler works out about a function before it runs: where pointers lead, how loops may run, and what its
// kernels are.
#pragma once

#include <optional>
#include <vector>

#include "interpreter/evaluator/location.h"
#include "interpreter/evaluator/node.h"

namespace tircheck::interpreter {

/// A statement that allocates a buffer.
struct Site : Node {
  explicit Site(ir::Buffer allocated) : buffer(std::move(allocated)) {}

  ir::Buffer buffer;
  /// The host uses it, so that a kernel could only reach it through a parameter.
  bool is_common = false;
  /// For matrix fragments: their m, n and k, and whether they are held column by column.
  std::optional<std::array<int, 3>> shape;
  std::optional<bool> is_column_major;
  bool has_fixed_layout = false;
};

/// What is known, before running, of the allocation that a pointer leads to.
struct Origin {
  /// A variable that holds a pointer into it, or null if it cannot be told.
  IndexNode* pointer = nullptr;
  /// How many loops enclose that variable's definition.
  size_t depth = 0;
  /// Whether the definition allocates it.
  bool is_fresh = false;
  Site* site = nullptr;
};

/// One bit for each enclosing loop, outermost first. Loops past the last bit share it.
using LoopSet = uint64_t;

struct Binding {
  Operand value = {};
  /// For a buffer.
  View view = {};
  Origin origin = {};
  /// The loops whose variables it depends on.
  LoopSet loops = 0;
  /// For a matched buffer: those of its region.
  std::optional<std::vector<IndexNode*>> extents = {};
};

/// What decides whether, and how widely, a loop runs as lanes.
struct LoopPlan : Node {
  /// Running it as lanes is pointless, was found to be wrong, or cannot be done.
  bool is_dependent = false;
  /// It calls something, or stores through a pointer that it computes.
  bool has_unknown_stores = false;
  /// It holds a `break` or a `return`.
  bool may_end_early = false;
  /// The memory from outside that it stores to.
  std::vector<IndexNode*> targets;
  std::vector<LoopPlan*> inner;
  /// Guesses, where the extent is not a constant.
  double trips = 1;
  double own_cost = 0;
  int vector_lanes = 1;
  /// The lanes that the heaviest part of its body would like for itself. Inner loops come first, since their
  /// accesses tend to be contiguous.
  int inner_lanes = 1;

  /// Sets `inner_lanes` here and below, and returns the cost of the whole loop.
  double Update(int max_lanes);
};

/// What the compiler knows of a kernel.
struct Kernel : Node {
  /// Holds the memory from outside that it stores to.
  LoopPlan plan;
  /// How many loops enclose it.
  size_t depth = 0;
  /// The coordinates of each lane, and the extents that its loops give each axis.
  std::array<IndexNode, ir::kAxes> axes;
  std::array<std::vector<IndexNode*>, ir::kAxes> extents;
  std::vector<std::pair<ir::Axis, const ir::For*>> block_loops;
  /// How many lanes share a matrix fragment: a warp, or one if the kernel leaves out the threads of a warp.
  int fragment_lanes = 1;
  /// What it uses of the buffers that are allocated outside it, with a scope that is not global.
  std::vector<Origin> guests;
};

/// Where on a GPU the code that is being compiled stands.
struct ThreadContext {
  /// Inside a bound loop: how its kernel reads such loops.
  std::optional<Reading> reading = {};
  /// Null where threads are not lanes.
  Kernel* kernel = nullptr;
  /// The enclosing loops over virtual threads.
  std::vector<const ir::For*> virtual_loops = {};
  /// No loop stands between here and a bound one.
  bool is_innermost = false;
  const ir::Reducer* reducer = nullptr;
  bool is_async = false;
  int64_t commit_queue = 0;
  int64_t wait_queue = 0;
};

}  // namespace tircheck::interpreter
