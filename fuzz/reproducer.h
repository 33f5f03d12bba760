// The script that shows a finding with TVM alone. python/tircheck/_reproducer.py is the part that never changes.
#pragma once

#include "fuzz/targets/target.h"

namespace tircheck::fuzz {

/// The sizes, scalars and buffers of a verdict's witness. Empty if it has none, or not all of their cells.
std::optional<std::vector<interpreter::Array>> InputOf(const Verdict& verdict);

/// The right results in it are the interpreter's, for the program as it was before any step.
std::string WriteReproducer(const Outcome& reduced, const Verdict& verdict, const Setup& setup);

}  // namespace tircheck::fuzz
