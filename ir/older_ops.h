// The ops that TVM 0.25 and 0.26 name or spell otherwise than 0.27, for both readers.
#pragma once

#include <string_view>
#include <vector>

#include "ir/expr.h"

namespace tircheck::ir {

/// `name` lacks the namespace `tirx`.
bool IsOlderOp(std::string_view name);
/// What 0.27 has in place of a call to such an op. Throws Unsupported for a form that it has nothing for.
Expr MakeOlderCall(std::string_view name, Type type, std::vector<Expr> arguments);

}  // namespace tircheck::ir
