// What a side of an aligned proof shows the matcher: the statement at which it has stopped, and its surroundings.
#pragma once

#include <array>
#include <memory>

#include "interpreter/interpreter.h"
#include "verifier/aligned/storage.h"

namespace tircheck::verifier::aligned {

/// What a caller passes.
struct Actual {
  ir::Type type;
  Value value;
  /// For a pointer that a builtin takes.
  ir::Pointee pointee = {};
  /// What a pointer declares that it covers: the bytes of a `tvm_access_ptr`, and the layout of a matched view.
  std::vector<Polynomial> extent = {};
  std::vector<Polynomial> view = {};
};

/// A call that does something.
struct Effect {
  /// Equal for calls that do the same with equal arguments.
  std::string name;
  std::vector<Actual> arguments = {};
  /// The cells that it reaches, besides through its pointers.
  std::vector<Place> places = {};
  bool is_external = false;
};

struct Head {
  enum class Kind : uint8_t { kEnd, kStore, kCall, kBranch, kLoop, kKernel, kWhile, kAssert, kExit, kAsync };
  Kind kind = Kind::kEnd;
  ir::Stmt stmt = nullptr;
  /// The condition of a branch or an assertion, the iterations of a loop, or the count of a wait.
  Polynomial number = 0;
  /// Of a loop.
  Polynomial min = 0;
  Polynomial step = 1;
  /// The call that the statement makes first, and what that gave once it has been matched.
  ir::Expr call = nullptr;
  std::optional<Value> result = {};
  /// The facts that now hold have been asked whether they decide it.
  bool is_settled = false;
};

using Axes = std::array<Polynomial, ir::kAxes>;

/// What a statement inherits from those round it.
struct Context {
  const ir::Function* function = nullptr;
  ir::Device device = {};
  /// Numbers the call.
  int call = 0;
  /// What the host has launched this function with.
  std::shared_ptr<const Axes> ordered = nullptr;
  std::optional<Polynomial> dynamic_bytes = {};
  /// Set under a bound loop.
  std::optional<interpreter::Reading> reading = {};
  /// In a kernel: its indices and their extents.
  std::shared_ptr<const std::array<Axes, 2>> axes = nullptr;
  size_t kernel_depth = 0;
  std::vector<std::pair<const ir::For*, Value>> virtual_loops = {};
  const ir::Reducer* reducer = nullptr;
  bool is_async = false;
  int64_t commit_queue = 0;
  int64_t wait_queue = 0;
  /// The innermost loop is one that both sides have.
  bool can_break = false;
  /// If not 0, the body of a loop is being read as so many lanes. `lane_loop` numbers that loop.
  int lanes = 0;
  int lane_loop = 0;
};

}  // namespace tircheck::verifier::aligned
