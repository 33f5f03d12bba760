#pragma once

#include <array>

#include "ir/listing.h"

namespace tircheck::report {

/// The two side by side, as HTML: the marked lines, the changed ones, and a few round them. Empty if there are none.
std::string DiffTable(const std::array<ir::Listing, 2>& listings);

}  // namespace tircheck::report
