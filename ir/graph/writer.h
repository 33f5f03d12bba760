// Writes a function as TVM's JSON, which TVM loads some fifty times sooner than it parses a script.
#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

namespace tircheck::ir::graph {

/// A release loads only its own JSON.
bool CanWriteFor(std::string_view version);

/// An array of the parameters, the body and the attributes. As after parsing, TVM's `script.Complete` must still add
/// the root block and infer reads and writes. Loading checks nothing, so the function must be well-formed.
/// Throws Unsupported for GPU builtins, calls to functions, masks and the like, which need a script.
std::string WriteJson(const Function& function);

}  // namespace tircheck::ir::graph
