#pragma once

#include "passes/dependence.h"

namespace tircheck::passes {

/// Whether every execution of the load reads a cell that one of the stores has written earlier in the round.
bool IsCovered(const Site& load, const std::vector<Site>& stores, const Round& round);

}  // namespace tircheck::passes
