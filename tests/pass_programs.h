// Random programs on which the buffer passes have work to do. All are defined on every input.
// Call these inside a RapidCheck property.
#pragma once

#include <string>

#include "ir/module.h"

namespace tircheck::test {

/// Stages that lead from A through the allocation B to C, all of rank 2. With `is_symbolic` their rows are `n`.
ir::Module GenerateStages(bool is_symbolic = false);
/// One-to-one on any shape of rank 2.
std::string GenerateIndexMap();
/// A tiled reduction on a GPU, whose sizes seldom divide its tiles.
ir::Module GenerateRaggedKernel();

}  // namespace tircheck::test
