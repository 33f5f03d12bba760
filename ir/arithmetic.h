// Builders that match operand types as TVM's operators do, for code that writes expressions: the script reader and
// the passes. The interpreter and the verifier do not use them.
#pragma once

#include "ir/expr.h"

namespace tircheck::ir {

/// `value` under another type: a literal is retyped, and a scalar is broadcast to a vector type.
Expr Convert(Type type, const Expr& value);
/// The type in which TVM combines the two: a float beats an integer, wider beats narrower, and unsigned wins a tie.
Type Promote(Type a, Type b);
/// The operation on operands converted to their promoted type.
Expr Combine(ExprKind kind, const Expr& a, const Expr& b);

/// Index arithmetic that folds literals, zeros and ones. A literal result too large for int32 becomes an int64.
Expr Sum(const Expr& a, const Expr& b);
Expr Product(const Expr& a, const Expr& b);
/// `stop - start`, cancelling the terms that they share, so that `i + 4 - i` is the literal 4.
Expr Distance(const Expr& start, const Expr& stop);

}  // namespace tircheck::ir
