// The kernels that a host function launches, for a real device to run.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "interpreter/word.h"
#include "ir/threads.h"

namespace tircheck::interpreter {

struct KernelArgument {
  ir::Type type;
  /// A scalar's value, or a pointer's offset in bytes.
  Word value;
  // Of the allocation that a pointer leads into.
  int64_t serial = 0;
  int64_t bytes = 0;
  std::string name = {};
};

struct KernelLaunch {
  std::string kernel;
  std::array<int64_t, ir::kAxes> extents;
  int64_t dynamic_bytes;
  std::vector<KernelArgument> arguments = {};
};

}  // namespace tircheck::interpreter
