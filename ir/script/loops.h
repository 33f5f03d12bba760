// Reads the headers of loops, and of the statements that launch threads.
#pragma once

#include <string>

#include "ir/script/value.h"

namespace tircheck::ir::script {

/// From `stop`, or from `start` and `stop`.
Range ReadRange(const Value& first, const Value& second, Type at_least = Type::Int(8));

/// All but the variable and the body of a loop over `T.<called>(arguments)`.
For ReadLoopHeader(const std::string& called, const Arguments& arguments);

/// TVM prints no tag for a thread variable that an attribute names before its launch. After UnifyThreadBinding the
/// variable's name gives it: `blockIdx_x`. Throws Unsupported for any other name.
std::string TagFromName(const std::string& name);

}  // namespace tircheck::ir::script
