// Proves that arithmetic on the bits of a float converts it to another type, over bit-vectors and IEEE 754's rounding.
#pragma once

#include "ir/expr.h"

namespace tircheck::smt {

/// Whether `function` is defined and gives the bits of `Cast(to, x)` whenever its one variable holds those of a finite
/// `x` of type `from`. It is a scalar expression of integer literals, binary operators, casts and selects, and every
/// part counts as evaluated. False also for a division, for a type without infinities, and if Z3 cannot tell.
bool ProvesConversion(const ir::Expr& function, ir::Type from, ir::Type to);

}  // namespace tircheck::smt
