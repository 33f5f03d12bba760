// Turns a graph of TVM's objects into a module.
#pragma once

#include "ir/graph/graph.h"
#include "ir/module.h"

namespace tircheck::ir::graph {

/// Throws InputError if the graph is not TIR, and Unsupported for a release without a table. A function that holds a
/// construct we do not know is kept, with the construct's name and no body.
Module Import(const Graph& graph);

}  // namespace tircheck::ir::graph
