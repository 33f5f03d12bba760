#include "interpreter/accuracy.h"

#include <cmath>
#include <numbers>

namespace tircheck::interpreter {
namespace {

using enum ir::Builtin;

/// What CUDA's intrinsics add to the error of its library.
double FastMathError(ir::Builtin builtin, double x, double y, double result, double ulp) {
  // That of __sinf and __cosf. Outside this range nothing is promised.
  const double wave = std::abs(x) <= std::numbers::pi ? std::exp2(-21.19) : HUGE_VAL;
  switch (builtin) {
    case kExp:
    case kSigmoid:
      return 1.173 * std::abs(x) * ulp;
    case kExp10:
      return 2.97 * std::abs(x) * ulp;
    case kLog:
    case kLog2:
    case kLog10:
      return x >= 0.5 && x <= 2 ? std::exp2(-21.41) : 0;
    case kSin:
    case kCos:
      return wave;
    case kTan:
      return std::abs(std::cos(x)) > wave ? wave * (1 + std::abs(result)) / (std::abs(std::cos(x)) - wave) : HUGE_VAL;
    case kTanh:
      return 0x1p-11 * std::abs(result);
    case kPow:
      // It is exp2(y * log2(x)).
      return x > 0 ? std::abs(result) * std::expm1(std::abs(y) * (0x1p-22 + 0x1p-21 * std::abs(std::log2(x))))
                   : HUGE_VAL;
    default:
      return 0;
  }
}

}  // namespace

double Accuracy::LibraryError(ir::Builtin builtin, ir::Type type, double x, double y, double result,
                              double rounding) const {
  const double ulp = 2 * rounding;
  if (kind == Kind::kInterpreter || builtin == kFma || builtin == kFusedFma) return 2 * ulp;
  if (kind == Kind::kOpenCl) return (builtin == kPow || builtin == kErf ? 16 : 6) * ulp;
  return 4 * ulp + (is_approximate(type) ? FastMathError(builtin, x, y, result, ulp) : 0);
}

}  // namespace tircheck::interpreter
