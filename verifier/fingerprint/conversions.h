// Sees through the bit arithmetic with which legalization converts one float type to another.
#pragma once

#include "ir/expr.h"

namespace tircheck::verifier {

/// `Cast(type, x)`, if `expr` reinterprets as a float some integer arithmetic on the bits of one float `x`, and that is
/// proved to be defined and to give the cast's very bits for every finite `x`. Otherwise null. `expr` is well-typed.
///
/// Nothing is claimed of infinities and NaNs: TVM's rounding to bfloat16 turns some NaNs into zeros.
ir::Expr RecogniseConversion(const ir::Expr& expr);

}  // namespace tircheck::verifier
