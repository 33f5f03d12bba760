// Calls that leave the module. Each is added to the trace, with what its pointers can reach. It then overwrites that
// memory, and returns a value, as a function of its place in the trace.
#pragma once

#include "interpreter/evaluator/compiler.h"

namespace tircheck::interpreter {

struct ExternalArgument {
  Actual actual;
  /// What a `tvm_access_ptr` declares. A bare pointer reaches to the end of its allocation.
  std::optional<Reach> declared = {};
};

Cell CallExternal(Machine& machine, const std::string& name, const std::vector<ExternalArgument>& arguments,
                  ir::Type result);

/// A small value, or a symbol, that stands for whatever an unknown function gives.
Word Arbitrary(const Machine& machine, ir::Type type, uint64_t hash);

}  // namespace tircheck::interpreter
