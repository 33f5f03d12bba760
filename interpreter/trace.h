// The calls that a run makes to functions outside the module.
#pragma once

#include <string>
#include <vector>

#include "interpreter/data.h"
#include "interpreter/fault.h"

namespace tircheck::interpreter {

/// One number in the layout of a matched view.
struct ViewPart {
  Word value;
  /// The arguments that tell it to the callee. With none, the callee may take it for granted.
  std::vector<size_t> carriers = {};
};

/// The memory that a pointer lets a callee see.
struct Reach {
  ir::Type type = {};
  int64_t bytes = 0;
  bool is_read = true;
  bool is_written = true;
  /// Unset for a bare pointer, whose reach is a guess.
  bool is_declared = true;
  /// For a pointer to a matched view: where the view's own cells lie from the pointer, in the view's order.
  std::optional<std::vector<int64_t>> cells = {};
  /// And its lanes, extents, strides and offset.
  std::vector<ViewPart> layout = {};
  /// Which of its cells count. Those that are uninitialised do not.
  std::vector<bool> counted = {};
  uint64_t digest = 0;
  /// The bytes from the pointer to the end of the allocation, if the program made that allocation. A pass may lay
  /// such memory out anew, and pass other strides with it.
  int64_t private_bytes = -1;
};

struct TracedArgument {
  enum class Kind : uint8_t { kNumber, kText, kPointer };
  Kind kind = Kind::kNumber;
  /// Integers are widened to int64 and floats to float64, as the packed ABI does.
  ir::Type type = {};
  Cell value = {};
  /// A string, or a description of what a pointer points at, such as a tensor's dtype and shape.
  std::string text = {};
  Reach reach = {};
  /// The bytes of its allocation that its own `tvm_access_ptr` covers, if it has one and no view.
  std::optional<int64_t> covered_bytes = {};
  /// It reaches the cells of its own view, which need not lie where the model's do.
  bool has_own_view = false;
  /// Set where the model passes a stride or the offset of a view: whether this is that of the cells that are reached.
  std::optional<bool> fits_view = {};
  /// Of all that the allocation holds, in any order, and of the first cell. They tell moved cells from changed ones.
  std::optional<std::pair<uint64_t, Word>> holdings = {};
  /// Some of what it carries depends on rounding, or is scratch memory that the callee may never read.
  bool is_doubtful = false;
};

struct ExternalCall {
  std::string name;
  std::vector<TracedArgument> arguments = {};
  Moment moment = {};
};

using Trace = std::vector<ExternalCall>;

}  // namespace tircheck::interpreter
