// The range of indices that some sites use.
#pragma once

#include <optional>

#include "passes/dependence.h"

namespace tircheck::passes {

/// A range that is proved to hold every site's index on the axis. It is in terms of `round` and the function's
/// symbols, and need not be tight. Empty if none is found.
std::optional<ir::Range> HullOf(const std::vector<Site>& sites, size_t axis, const Round& round);

}  // namespace tircheck::passes
