#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/pass_support.h"

namespace tircheck::test {
namespace {

using testing::HasSubstr;

/// Eight threads fetch a tile of five, so one of their guards is the tile's.
ir::Module RowReduction(const std::string& start, const std::string& update, const std::string& between = "") {
  return Program(R"(A: T.Buffer((12, 13), "float32"), X: T.Buffer((13,), "float32"), C: T.Buffer((12,), "float32"))",
                 fmt::format(R"(bx = T.launch_thread("blockIdx.x", 2)
tx = T.launch_thread("threadIdx.x", 8)
acc = T.alloc_buffer((1,), "float32", scope="local")
R = T.alloc_buffer((5,), "float32", scope="local")
S = T.alloc_buffer((5,), "float32", scope="shared")
if bx * 8 + tx < 12:
    acc[0] = {}
for ko in range(3):
    if tx < 5 and ko * 5 + tx < 13:
        S[tx] = X[ko * 5 + tx]
    for k in range(5):
        if bx * 8 + tx < 12 and ko * 5 + k < 13:
            R[k] = A[bx * 8 + tx, ko * 5 + k]
    for k in range(5):
        if bx * 8 + tx < 12 and ko * 5 + k < 13:
            acc[0] = {}
    {}
if bx * 8 + tx < 12:
    C[bx * 8 + tx] = acc[0])",
                             start, update, between));
}

constexpr const char* kZero = "T.float32(0)";
constexpr const char* kProduct = "acc[0] + R[k] * S[k]";

TEST(LocalPad, InlinesTheArraysGuardAndKeepsTheTiles) {
  const Application applied(RowReduction(kZero, kProduct), "LocalPad");
  EXPECT_THAT(applied.text, testing::ContainsRegex(R"(if tx < 5:\s+S\[tx\] = T.if_then_else\(ko \* 5 \+ tx < 13, X)"));
  EXPECT_THAT(applied.text, testing::ContainsRegex(R"(for k_1 in range\(5\):\s+acc\[0\] = acc)"));
  EXPECT_THAT(applied.text, testing::ContainsRegex(R"(if bx \* 8 \+ tx < 12:\s+C\[)"));
  EXPECT_EQ(
      applied.Planted({{"if tx < 5:", "if T.bool(True):"}, {"(ko * 5 + tx < 13", "(tx < 5 and ko * 5 + tx < 13"}}),
      "out-of-bounds");
  EXPECT_EQ(applied.Planted({{"if bx * 8 + tx < 12:", "if T.bool(True):"}}), "out-of-bounds");
}

TEST(LocalPad, RefusesAnAccumulatorThatStartsFromMemory) {
  EXPECT_THAT(RefusalOf(RowReduction("C[bx * 8 + tx]", kProduct), "LocalPad"),
              HasSubstr("must start from one constant"));
  // What a pass that took any start for the padding, and dropped its guard, would write.
  const ir::Module program = RowReduction("X[0]", kProduct);
  std::string text = Application(RowReduction(kZero, kProduct), "LocalPad").text;
  for (size_t at = 0; (at = text.find("T.float32(0.0)")) != std::string::npos;) text.replace(at, 14, "X[0]");
  EXPECT_EQ(check(program, ir::ParseModule(text, "after.py")).kind, FaultKind::kValue);
}

TEST(LocalPad, PadsAMaximumWithItsStart) {
  const Application applied(RowReduction("T.min_value(\"float32\")", "T.max(acc[0], R[k])"), "LocalPad");
  const size_t start = applied.text.find("T.float32(-3");
  const std::string lowest = applied.text.substr(start, applied.text.find(')', start) + 1 - start);
  EXPECT_EQ(applied.Planted({{"], " + lowest, "], T.float32(0)"}}), "value");
}

TEST(LocalPad, PadsASumWithZeroWhateverItsStart) {
  EXPECT_THAT(Application(RowReduction("T.float32(3)", kProduct), "LocalPad").text, HasSubstr("tx], T.float32(0.0))"));
}

TEST(LocalPad, RefusesPaddingThatIsNotNeutral) {
  for (const char* update : {"acc[0] + T.exp(R[k])", "T.max(acc[0], R[k] * S[k])", "acc[0] * R[k]",
                             "acc[0] + R[k] * X[0]", "acc[0] + (R[k] + T.float32(1))", "acc[0] + acc[0] + R[k]"})
    EXPECT_THAT(RefusalOf(RowReduction(kZero, update), "LocalPad"), HasSubstr("no padding is neutral")) << update;
  EXPECT_THAT(RefusalOf(RowReduction(kZero, "acc[0] + R[k] * S[0]"), "LocalPad"), HasSubstr("may take data"));
  EXPECT_THAT(RefusalOf(RowReduction(kZero, kProduct, "if tx == 0:\n        C[bx * 8] = S[4]"), "LocalPad"),
              HasSubstr("padding may overwrite a cell of S"));
  EXPECT_THAT(RefusalOf(Program(R"(A: T.Buffer((4,), "int32"))", "A[0] = 1"), "LocalPad"), HasSubstr("no GPU thread"));
}

}  // namespace
}  // namespace tircheck::test
