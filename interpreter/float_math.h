// The math library's functions, in the precision that TVM's LLVM build calls them in.
#pragma once

#include <cmath>

#include "ir/builtin.h"

namespace tircheck::interpreter {

/// `builtin` is float math that Unfold leaves alone.
template <typename Real>
Real FloatMath(ir::Builtin builtin, Real x, Real y, Real z) {
  using enum ir::Builtin;
  // clang-format off
  switch (builtin) {
    case kExp: return std::exp(x);
    case kExp2: return std::exp2(x);
    case kExp10: return std::pow(Real{10}, x);
    case kLog: return std::log(x);
    case kLog2: return std::log2(x);
    case kLog10: return std::log10(x);
    case kLog1p: return std::log1p(x);
    case kSqrt: return std::sqrt(x);
    case kErf: return std::erf(x);
    case kSin: return std::sin(x);
    case kCos: return std::cos(x);
    case kTan: return std::tan(x);
    case kAsin: return std::asin(x);
    case kAcos: return std::acos(x);
    case kAtan: return std::atan(x);
    case kSinh: return std::sinh(x);
    case kCosh: return std::cosh(x);
    case kTanh: return std::tanh(x);
    case kAsinh: return std::asinh(x);
    case kAcosh: return std::acosh(x);
    case kAtanh: return std::atanh(x);
    case kFloor: return std::floor(x);
    case kCeil: return std::ceil(x);
    case kTrunc: return std::trunc(x);
    case kRound: case kNearbyint: return std::nearbyint(x);
    case kRoundAway: return std::round(x);
    case kFabs: return std::abs(x);
    case kPow: return std::pow(x, y);
    case kAtan2: return std::atan2(x, y);
    case kHypot: return std::hypot(x, y);
    case kFmod: return std::fmod(x, y);
    case kCopysign: return std::copysign(x, y);
    case kNextafter: return std::nextafter(x, y);
    case kLdexp: return std::ldexp(x, static_cast<int>(std::fmax(std::fmin(y, Real{9999}), Real{-9999})));
    case kFusedFma: return std::fma(x, y, z);
    case kMinNum: return std::fmin(x, y);
    case kMaxNum: return std::fmax(x, y);
    case kIsNan: return std::isnan(x);
    case kIsInf: return std::isinf(x);
    default: return std::isfinite(x);
  }
  // clang-format on
}

}  // namespace tircheck::interpreter
