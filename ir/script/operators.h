// Python's operators on script values.
//
// Python numbers are computed as Python does. Expressions are promoted as TVM does, but never folded: the program
// that is checked is the one that was written.
#pragma once

#include <string_view>

#include "ir/script/value.h"

namespace tircheck::ir::script {

Value ApplyUnary(std::string_view symbol, const Value& operand);
Value ApplyBinary(std::string_view symbol, const Value& a, const Value& b);
/// `T.if_then_else`, or with `lazy` unset `T.Select`, over promoted values.
Expr Choose(bool lazy, const Value& condition, const Value& a, const Value& b);

/// The infix spelling of a binary node. Empty if it has none.
std::string_view SymbolOf(ExprKind kind);

}  // namespace tircheck::ir::script
