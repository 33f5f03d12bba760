// Runs a function on arguments that are given by position, as a compiled one takes them.
#pragma once

#include <optional>
#include <vector>

#include "verifier/execute.h"

namespace tircheck::python {

/// A scalar is an array of one element. Afterwards each buffer's array holds what the function left there, unless it
/// faulted. Throws what Execute does.
Execution Call(const ir::Module& module, const RunRequest& request, std::vector<interpreter::Array>& arguments,
               Options options);

}  // namespace tircheck::python
