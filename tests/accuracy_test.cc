// CUDA's fast math, emulated from the formulas in its programming guide, against the bounds that we allow it.
#include "interpreter/accuracy.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tircheck::test {
namespace {

using interpreter::Accuracy;
using ir::Builtin;

double Allowed(Accuracy::Kind kind, Builtin builtin, double x, double result) {
  return Accuracy{kind}.LibraryError(builtin, ir::Type::Float(32), x, 0, result, std::ldexp(std::abs(result), -24));
}

TEST(Accuracy, CudasFastExpIsWithinItsBoundButNotWithinTheCpus) {
  int beyond_cpu = 0;
  for (int step = -800; step <= 800; ++step) {
    const float x = static_cast<float>(step) * 0.1F;
    const double exact = std::exp(static_cast<double>(x));
    const double error = std::abs(std::exp2(x * 1.44269504F) - exact);
    const double allowed = Allowed(Accuracy::Kind::kCudaFastMath, Builtin::kExp, x, exact);
    EXPECT_LE(error, allowed) << x;
    EXPECT_LT(allowed, 2e-5 * exact) << x;
    beyond_cpu += error > Allowed(Accuracy::Kind::kCpu, Builtin::kExp, x, exact) ? 1 : 0;
  }
  EXPECT_GT(beyond_cpu, 100);
}

TEST(Accuracy, CudasFastSineIsBoundedOnlyWithinPi) {
  const double near_zero = Allowed(Accuracy::Kind::kCudaFastMath, Builtin::kSin, 1e-6, 1e-6);
  EXPECT_GE(near_zero, std::exp2(-21.41));
  EXPECT_LT(near_zero, 1e-6);
  EXPECT_GE(Allowed(Accuracy::Kind::kCudaFastMath, Builtin::kSin, 100, std::sin(100.0)), 1);
}

}  // namespace
}  // namespace tircheck::test
