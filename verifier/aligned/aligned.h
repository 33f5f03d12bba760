// The aligned method: walks two programs with the same statements together, and has Z3 prove each pair of addresses,
// guards and values equal, and `after`'s defined wherever `before`'s are. Loop variables and sizes stay symbolic.
#pragma once

#include "verifier/subject.h"

namespace tircheck::verifier {

/// Whether this is a pair that the method is tried on: `before` has matched buffers and `after` has none.
bool LowersMatches(const Subject& before, const Subject& after);

/// False means only that no proof was found. The functions that the two call must be identical.
/// Free sizes keep within the limits of symbolic extents. Sizes that the user has fixed need not.
bool ProveAligned(const Subject& before, const Subject& after, bool may_alias, bool has_free_sizes);

}  // namespace tircheck::verifier
