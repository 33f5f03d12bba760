#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/print.h"
#include "opt/opt.h"
#include "tests/support.h"
#include "verifier/check.h"

namespace tircheck::test {
namespace {

using testing::HasSubstr;

constexpr const char* kParams =
    R"(A: T.Buffer((4, 16, 32), "int32"), Idx: T.Buffer((4,), "int32"), B: T.Buffer((64,), "int32"))";

ir::Module Lower(const ir::Module& module) { return opt::Transform(module, {"LowerMatchBuffer"}).module; }

/// The lowered text, which must be proved right.
std::string Lowered(const std::string& body, const std::string& params = kParams) {
  const ir::Module before = Program(params, body);
  const ir::Module after = Lower(before);
  const Verdict verdict = check(before, after);
  EXPECT_EQ(verdict.status, Verdict::Status::kProved) << verdict.reason;
  EXPECT_EQ(verdict.method, "aligned");
  return ir::PrintModule(after);
}

std::string Refused(const std::string& match, const std::string& body = "B[0] = 1",
                    const std::string& params = kParams) {
  try {
    Lower(Program(params, "s = T.int32()\nfor i in range(4):\n  with T.sblock():\n    V = T.match_buffer(" + match +
                              ")\n    " + body));
  } catch (const passes::Refusal& refusal) {
    return refusal.what();
  }
  return "accepted";
}

TEST(LowerMatchBuffer, ConvertsIndicesAndRegionsPastDroppedAxes) {
  const std::string text = Lowered(R"(
for i, j in T.grid(4, 4):
    with T.sblock("outer"):
        V = T.match_buffer(A[i, j * 4 : j * 4 + 4, 8:24], (4, 16), "int32", offset_factor=8)
        for k in range(4):
            with T.sblock("inner"):
                T.reads(V[k, 2:6])
                B[k] = V[k, 3])");
  EXPECT_THAT(text, HasSubstr("B[k] = A[i, j * 4 + k, 11]"));
  EXPECT_THAT(text, HasSubstr("T.reads(A[i, j * 4 + k, 10:14])"));
}

TEST(LowerMatchBuffer, ComposesNestedMatchesAndBindsTheirLayout) {
  EXPECT_THAT(Lowered(R"(
row, column, rows = T.int32(), T.int64(), T.int32()
for i in range(4):
    with T.sblock("outer"):
        V = T.match_buffer(A[i, 4:12, 16:32], (8, 16), "int32", offset_factor=1)
        with T.sblock("inner"):
            W = T.match_buffer(V[2:5, 8:12], (rows, 4), "int32", strides=(row, column), offset_factor=4)
            T.call_extern("int32", "f", W.data, W.elem_offset, row, column, rows, T.address_of(W[1, 1])))"),
              HasSubstr(R"("f", A.data, i * 512 + 192 + 24, 32, T.int64(1), 3, T.address_of(A[i, 7, 25])))"));
}

TEST(LowerMatchBuffer, HandlesSymbolicShapesStridesAndOffsets) {
  EXPECT_THAT(Lowered(R"(
n, m, s, t = T.int32(), T.int32(), T.int32(), T.int32()
A = T.match_buffer(a, (n, m), "int32", strides=(s, 1), offset_factor=1)
for i in range(n):
    with T.sblock("row"):
        V = T.match_buffer(A[i : i + 1, 0:m], (1, m), "int32", strides=(t, 1), offset_factor=1)
        for j in range(m):
            V[0, j] = V.elem_offset + t)",
                      "a: T.handle"),
              HasSubstr("A[i, j] = elem_offset + i * s + s"));
}

TEST(LowerMatchBuffer, RewritesMaskedAccesses) {
  EXPECT_THAT(Lowered(R"(
with T.sblock("tail"):
    V = T.match_buffer(B[60:64], (4,), "int32", offset_factor=1)
    mask: T.let = T.Ramp(0, 1, 8) < 4
    T.masked_store(V, T.masked_load("int32x8", V, T.Ramp(0, 1, 8), mask) + 1, T.Ramp(0, 1, 8), mask))"),
              HasSubstr(R"(T.masked_store(B, T.masked_load("int32x8", B, T.Ramp(60, 1, 8), mask))"));
}

TEST(LowerMatchBuffer, RewritesAViewInsideTheStartOfAnother) {
  EXPECT_THAT(Lowered(R"(
with T.sblock("outer"):
    Tail = T.match_buffer(Idx[2:4], (2,), "int32", offset_factor=1)
    with T.sblock("inner"):
        V = T.match_buffer(A[0, 0, Tail[0] % 4 : Tail[0] % 4 + 2], (2,), "int32", offset_factor=1)
        B[0] = V[1])"),
              HasSubstr("B[0] = A[0, 0, Idx[2] % 4 + 1]"));
}

TEST(LowerMatchBuffer, NeverReplacesAVariableThatIsDefined) {
  EXPECT_THAT(Lowered(R"(
if n == 4:
    with T.sblock("head"):
        V = T.match_buffer(A[0:4], (n,), "int32")
        V[0] = 9
for i in range(n):
    A[i] = 1)",
                      R"(A: T.Buffer(("n",), "int32"))"),
              HasSubstr("for i in range(n):"));
}

TEST(LowerMatchBuffer, RefusesWithTheCause) {
  EXPECT_EQ(Refused(R"(B[i * 4 : i * 4 + 4], (4,), "int32", offset_factor=4)"), "accepted");
  EXPECT_THAT(Refused(R"(B[0:4], (4,), "int32", scope="local")"), HasSubstr("scope mismatch"));
  EXPECT_THAT(Refused(R"(B[0:4], (4,), "float32")"), HasSubstr("dtype mismatch"));
  EXPECT_THAT(Refused(R"(B[i : i + 4], (4,), "int32")"), HasSubstr("has no elem_offset"));
  EXPECT_THAT(Refused(R"(B[0:4], (4,), "int32")", "B[0] = 1", R"(B: T.Buffer((8,), "int32", offset_factor=1))"),
              HasSubstr("has no elem_offset"));
  EXPECT_THAT(Refused(R"(B[i * 2 : i * 2 + 4], (4,), "int32", offset_factor=4)"), HasSubstr("offset_factor of 4"));
  EXPECT_THAT(Refused(R"(B[0:4], (5,), "int32")"), HasSubstr("extent 0 of V is 5, but the region's is 4"));
  EXPECT_THAT(Refused(R"(A[0, 0:4, 0:4], (4, 4), "int32", strides=(s, s))"),
              HasSubstr("stride 0 of V is 1, but the region's is 32"));
  EXPECT_THAT(Refused(R"(A[0:2, 0:4, 0:4], (4, 4), "int32")"), HasSubstr("an axis that V drops"));
  EXPECT_THAT(Refused(R"(B[Idx[0] : Idx[0] + 4], (4,), "int32", offset_factor=1)", "Idx[0] = V[0]"),
              HasSubstr("may change inside the block"));
}

}  // namespace
}  // namespace tircheck::test
