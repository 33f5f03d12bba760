// The typing rule of each expression node.
#pragma once

#include <span>
#include <string>

#include "ir/expr.h"

namespace tircheck::ir {

/// What is wrong with the types of this node and its direct operands. Empty if nothing is.
std::string TypeError(const ExprNode& expr);
std::string TypeError(const Access& access);
/// Whether a call to `builtin` with these arguments may have that type.
bool Accepts(Builtin builtin, std::span<const Expr> arguments, Type result);

}  // namespace tircheck::ir
