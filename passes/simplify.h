// Tidies the indices that passes write.
#pragma once

#include "ir/expr.h"

namespace tircheck::passes {

/// Works out one operation on integer literals, if the result is defined and fits. Anything else is returned as it is.
ir::Expr Fold(const ir::Expr& expr);
/// Also cancels and collects terms, and takes multiples of a divisor out of `//` and `%`.
ir::Expr Simplify(const ir::Expr& index);

}  // namespace tircheck::passes
