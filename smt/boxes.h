// Settles small questions about indices without Z3, whose least query costs a hundred times as much.
//
// It evaluates on intervals, and halves the box of the variables until each part is clear. int32 and int64 are taken
// not to overflow, so an answer holds wherever the facts and the goal are defined.
#pragma once

#include <optional>
#include <vector>

#include "ir/expr.h"

namespace tircheck::smt {

/// Whether the goal follows from the facts. Empty if that is not soon clear.
std::optional<bool> FollowsInBoxes(const std::vector<ir::Expr>& facts, const ir::Expr& goal);

/// Whether, wherever the facts hold, some values of `chosen` make all conditions of one choice true.
std::optional<bool> SomeHoldsInBoxes(const std::vector<ir::Expr>& facts, const std::vector<ir::Var>& chosen,
                                     const std::vector<std::vector<ir::Expr>>& choices);

}  // namespace tircheck::smt
