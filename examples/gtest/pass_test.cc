// A test of a pass that is written in C++. Texts stand in for the pass's input and output.
#include "report/gtest.h"

namespace {

tircheck::ir::Module Program(const std::string& name, const std::string& value) {
  return tircheck::ir::ParseModule(R"(
@T.prim_func(s_tir=True)
def main(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32")):
    for i in range(8):
        B[i] = )" + value,
                                   name);
}

TEST(DivisionToShift, KeepsFloorDivision) {
  EXPECT_THAT(Program("after", "A[i] >> 2"), tircheck::Refines(Program("before", "A[i] // 4")));
}

TEST(DivisionToShift, MustLeaveTruncatingDivisionAlone) {
  const auto matcher = tircheck::Refines(Program("before", "T.truncdiv(A[i], 4)"), {.pass = "DivisionToShift"});
  testing::StringMatchResultListener report;
  EXPECT_FALSE(matcher.MatchAndExplain(Program("after", "A[i] >> 2"), &report));
  EXPECT_THAT(report.str(), testing::HasSubstr("refuted: DivisionToShift changes B["));
}

}  // namespace
