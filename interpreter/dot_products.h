#pragma once

#include "ir/expr.h"

namespace tircheck::interpreter {

/// The meaning of an LLVM intrinsic with which TVM tensorizes sums of byte products. Null for any other name, or for
/// arguments that do not fit.
ir::Expr UnfoldDotProduct(std::string_view name, ir::Type type, const std::vector<ir::Expr>& arguments);

}  // namespace tircheck::interpreter
