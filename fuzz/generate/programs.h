// Random programs that are defined by construction. Each is a module with one function.
#pragma once

#include "fuzz/generate/chooser.h"
#include "ir/module.h"

namespace tircheck::fuzz {

/// Statements of every kind, in any nesting. It has blocks only by the features kMatches and kStaging.
ir::Module GenerateNests(Chooser& choose);

/// A chain of blocks such as TVM's operators make, for schedules to work on. With `is_bound`, each runs on a GPU.
ir::Module GenerateStages(Chooser& choose, bool is_bound = false);

/// Threads that pass values through shared memory in lockstep, with no barriers yet.
ir::Module GenerateKernel(Chooser& choose);

/// A tiled reduction on a GPU, whose sizes seldom divide its tiles.
ir::Module GenerateRaggedKernel(Chooser& choose);

/// A program that is defined wherever the given one is, unless a changed value overflows or goes into an address.
ir::Module Mutate(Chooser& choose, const ir::Module& program);

/// The text of a lambda that is one-to-one on any shape of that rank. With `is_affine`, TVM can invert it.
std::string GenerateIndexMap(Chooser& choose, size_t rank, bool is_affine);

}  // namespace tircheck::fuzz
