// Makes a failing case as small as it can.
#pragma once

#include "fuzz/targets/target.h"

namespace tircheck::fuzz {

/// The same pass fails in the same way on the result, whose program is still defined, and the whole checker has
/// confirmed that. Empty if the case does not fail so. The effort is counted in runs, so the result repeats.
std::optional<Outcome> Reduce(Target& target, const Case& given);

}  // namespace tircheck::fuzz
