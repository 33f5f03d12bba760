// Index arithmetic for passes. The interpreter and the verifier have their own, so that they can find its mistakes.
#pragma once

#include <vector>

#include "ir/stmt.h"

namespace tircheck::passes {

/// The indices into a match's source for `indices` into its view. Leading axes that the view drops stay at their start.
std::vector<ir::Expr> ConvertIndices(const ir::MatchBuffer& match, const std::vector<ir::Expr>& indices);
/// The same for a region of the view. It is not clipped to the source.
ir::Region ConvertRegion(const ir::MatchBuffer& match, const std::vector<ir::Range>& ranges);

/// A buffer's own strides, or the row-major ones, computed in at least `type`.
std::vector<ir::Expr> StridesOf(const ir::BufferNode& buffer, ir::Type type);
/// The position of an element from the buffer's data pointer, computed in at least `type`.
ir::Expr ElemOffset(const ir::BufferNode& buffer, const std::vector<ir::Expr>& indices, ir::Type type);

}  // namespace tircheck::passes
