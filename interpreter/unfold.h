// Builtins that are defined by other expressions. So every domain gets their meaning from the simpler operations.
#pragma once

#include "ir/expr.h"

namespace tircheck::interpreter {

/// The definition of a call, or null if it is primitive. Throws Unsupported for an LLVM intrinsic that we do not know.
ir::Expr Unfold(const ir::Expr& call);

}  // namespace tircheck::interpreter
