// Index arithmetic for passes. The interpreter and the verifier have their own, so that they can find its mistakes.
#pragma once

#include <vector>

#include "ir/stmt.h"

namespace tircheck::passes {

/// The indices into a match's source for `indices` into its view. Leading axes that the view drops stay at their start.
std::vector<ir::Expr> ConvertIndices(const ir::MatchBuffer& match, const std::vector<ir::Expr>& indices);
/// The same for a region of the view. It is not clipped to the source.
ir::Region ConvertRegion(const ir::MatchBuffer& match, const std::vector<ir::Range>& ranges);

/// The strides of a view that keeps the last `rank` axes of a region, computed in at least `type`.
std::vector<ir::Expr> ViewStrides(const ir::Region& region, size_t rank, ir::Type type);
/// Its `elem_offset`: the position of the region's first element from the data pointer, computed in at least `type`.
ir::Expr ViewOffset(const ir::Region& region, ir::Type type);

}  // namespace tircheck::passes
