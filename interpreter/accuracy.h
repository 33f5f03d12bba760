// How far the floats of a machine may be from the exact results. docs/backends.md gives the sources.
#pragma once

#include "ir/builtin.h"
#include "ir/type.h"

namespace tircheck::interpreter {

struct Accuracy {
  enum class Kind : uint8_t { kInterpreter, kCpu, kOpenCl, kCudaFastMath };
  Kind kind = Kind::kInterpreter;

  /// Whether the bounds are for a run other than the interpreter's, whose inexact operands may have other values.
  bool is_machine() const { return kind != Kind::kInterpreter; }
  /// Whether it may take subnormal numbers for zero, and divide and take roots less than correctly rounded.
  bool is_approximate(ir::Type type) const { return kind >= Kind::kOpenCl && type.is_float() && type.bits <= 32; }

  /// The error of an approximate division, in roundings, of which two make an ulp.
  double DivisionRoundings() const { return kind == Kind::kOpenCl ? 5 : 4; }
  /// The error of a library function of `x` and `y`, given that of one rounding of its result.
  double LibraryError(ir::Builtin builtin, ir::Type type, double x, double y, double result, double rounding) const;
};

}  // namespace tircheck::interpreter
