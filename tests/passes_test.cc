// Specialize, ComputeInline, the caches and FlattenBuffer: what each writes, refuses, and would be refuted for.
#include <gmock/gmock.h>

#include "ir/error.h"
#include "tests/pass_support.h"

namespace tircheck::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kMatrices = R"(A: T.Buffer((4, 8), "float32"), C: T.Buffer((4, 8), "float32"))";

ir::Module Scaling() {
  return Program("a: T.handle, alpha: T.float32, k: T.int32", R"(
n, m, s = T.int32(), T.int32(), T.int32()
A = T.match_buffer(a, (n, m), "float32", strides=(s, 1))
for i, j in T.grid(n, m // 2):
    A[i, j] = A[i, j] * alpha + T.Cast("float32", k % 7))");
}

TEST(Specialize, ReplacesScalarsShapesAndStrides) {
  const Application applied(Scaling(), "Specialize:A=(3, 10), s=12, alpha=0.5, k=9");
  EXPECT_THAT(applied.text, HasSubstr(R"(def main(A: T.Buffer((3, 10), "float32", strides=(12, 1))))"));
  EXPECT_THAT(applied.text, HasSubstr("range(5)"));
  EXPECT_EQ(applied.Planted({{"range(5)", "range(10)"}}), "value");
  EXPECT_EQ(applied.Planted({{"T.float32(0.5)", "T.float32(0.0)"}}), "value");
}

TEST(Specialize, RejectsWhatDoesNotFit) {
  EXPECT_THAT(RefusalOf(Scaling(), "Specialize:n=-1"), HasSubstr("negative"));
  EXPECT_THAT(RefusalOf(Program(kMatrices, "C[0, 0] = A[0, 0]"), "Specialize:A=(4, 9)"), HasSubstr("extent 8"));
  for (const char* pass : {"Specialize:q=1", "Specialize:n=0.5", "Specialize:A=(3,)", "Specialize:n=2,A=(3, 4)",
                           "Specialize:n=1,n=2", "Specialize", "Specialize:k=T.int64(5000000000)"})
    EXPECT_THROW(RefusalOf(Scaling(), pass), InputError) << pass;
}

ir::Module Pipeline(const std::string& between, const std::string& value = "A[i, j] * T.float32(2)") {
  return Program(kMatrices, R"(B = T.alloc_buffer((4, 8), "float32")
for i, j in T.grid(4, 8):
    B[i, j] = )" + value + "\n" +
                                between + R"(
for i, j in T.grid(4, 7):
    C[i, j] = B[3 - i, j + 1])");
}

TEST(ComputeInline, RewritesLoadsAndRemovesTheStore) {
  const Application applied(Pipeline(""), "ComputeInline:B");
  EXPECT_THAT(applied.text, HasSubstr("C[i, j] = A[3 - i, j + 1] * T.float32(2.0)"));
  EXPECT_THAT(applied.text, Not(HasSubstr("alloc_buffer")));
  EXPECT_EQ(applied.Planted({{"A[3 - i, j + 1]", "A[i, j]"}}), "value");
}

TEST(ComputeInline, RefusesWithTheCause) {
  const auto refusal = [](const ir::Module& program) { return RefusalOf(program, "ComputeInline:B"); };
  EXPECT_THAT(refusal(Pipeline(R"(T.call_extern("int32", "f", T.address_of(B[0, 0])))")),
              HasSubstr("opaque access, through address_of"));
  EXPECT_THAT(refusal(Pipeline(R"(T.call_extern("int32", "f", B.access_ptr("r")))")), HasSubstr("tvm_access_ptr"));
  EXPECT_THAT(refusal(Pipeline(R"(V = T.decl_buffer((32,), "float32", data=B.data))")), HasSubstr("the view V"));
  EXPECT_THAT(refusal(Pipeline("B[0, 0] = T.float32(1)")), HasSubstr("2 stores"));
  EXPECT_THAT(refusal(Pipeline("A[0, 1] = T.float32(1)")), HasSubstr("reads A, which may change"));
  EXPECT_THAT(refusal(Pipeline("", "C[i, j]")), HasSubstr("reads C, which may change"));
  EXPECT_THAT(refusal(Pipeline("C[0, 0] = B[0, 9]")), HasSubstr("past its own axis"));
  EXPECT_THAT(refusal(Pipeline("", "B[i, j] + A[i, j]")), HasSubstr("its own buffer"));
  EXPECT_THAT(RefusalOf(Pipeline(""), "ComputeInline:C"), HasSubstr("a parameter"));
}

ir::Module InPlace(const std::string& value) {
  return Program(kMatrices, "for i, j in T.grid(4, 4):\n    A[i, j + 2] = " + value);
}

TEST(CacheRead, RedirectsLoadsOnly) {
  const Application applied(InPlace("A[i, j + 3] * T.float32(2)"), "CacheRead:A,scope=shared");
  EXPECT_THAT(applied.text, HasSubstr("A[i, j + 2] = A_shared[i, j + 3] * T.float32(2.0)"));
  EXPECT_THAT(applied.text, HasSubstr("A_shared[ax, 3 + ax_1] = A[ax, 3 + ax_1]"));
  EXPECT_EQ(applied.Planted({{"A[i, j + 2] =", "A_shared[i, j + 2] ="}}), "value");
  EXPECT_EQ(applied.Planted({{"3 + ax_1", "ax_1"}}), "uninitialized");
}

TEST(CacheRead, RefusesALoadThatWouldGoStale) {
  EXPECT_THAT(RefusalOf(InPlace("A[i, j + 1]"), "CacheRead:A"), HasSubstr("may see this store"));
  EXPECT_THAT(RefusalOf(InPlace(R"(A[0, 0] + T.call_extern("float32", "f", A.data))"), "CacheRead:A"),
              HasSubstr("through its data pointer"));
  EXPECT_THAT(RefusalOf(InPlace("A[0, 0]"), "CacheRead:A,block=none"), HasSubstr("no block named none"));
}

TEST(CacheWrite, CopiesInOnlyWhatTheStoresLeaveOpen) {
  const Application whole(InPlace("C[i, j]"), "CacheWrite:A");
  EXPECT_THAT(whole.text, HasSubstr("A[ax, 2 + ax_1] = A_local[ax, 2 + ax_1]"));
  EXPECT_THAT(whole.text, Not(HasSubstr("= A[")));
  EXPECT_EQ(whole.Planted({{"ax_1 in range(4)", "ax_1 in range(5)"}}), "uninitialized");
  const Application adding(InPlace("A[i, j + 2] + C[i, j]"), "CacheWrite:A");
  EXPECT_EQ(adding.Planted({{"= A[ax, 2 + ax_1]", "= T.float32(0)"}}), "value");
}

TEST(CacheWrite, RefusesWhatThreadsShare) {
  const auto kernel = [](const std::string& scope) {
    return Program(R"(B: T.Buffer((2,), "int32"))", R"(tx = T.launch_thread("threadIdx.x", 2)
S = T.alloc_buffer((2,), "int32", scope=")" + scope + R"(")
for f in range(2):
    S[(f * 2 + tx) % 2] = tx
B[tx] = S[tx])");
  };
  EXPECT_THAT(RefusalOf(kernel("shared"), "CacheWrite:S"), HasSubstr("other threads may write S"));
  EXPECT_THAT(RefusalOf(kernel("local"), "CacheWrite:S,scope=shared"), HasSubstr("would share the cache"));
  EXPECT_THAT(RefusalOf(kernel("local"), "CacheRead:S,scope=shared"), HasSubstr("would share the cache"));
  EXPECT_EQ(RefusalOf(kernel("local"), "CacheWrite:S"), "accepted");
  EXPECT_EQ(RefusalOf(kernel("shared"), "CacheRead:S"), "accepted");
}

TEST(FlattenBuffer, CountsStridesAndTheOffset) {
  const Application applied(Program("a: T.handle, C: T.Buffer((4, 8), \"float32\")", R"(
row, column, start = T.int32(), T.int32(), T.int32()
A = T.match_buffer(a, (4, 8), "float32", strides=(row, column), elem_offset=start)
for i, j in T.grid(4, 8):
    C[i, j] = A[i, j])"),
                            "FlattenBuffer");
  EXPECT_THAT(applied.text, HasSubstr("C_1[i * 8 + j] = "));
  EXPECT_EQ(applied.Planted({{R"([T.Cast("int64", start) + )", "["}}), "value");
  EXPECT_EQ(applied.Planted({{R"(i) * T.Cast("int64", row))", R"(i) * T.Cast("int64", column))"}}), "value");
}

TEST(FlattenBuffer, WidensOnlyWhereItMust) {
  const auto flattened = [](const std::string& side) {
    return Application(Program("A: T.Buffer((" + side + ", " + side + R"(), "int8"), B: T.Buffer((2,), "int8"))",
                               "for i in range(2):\n    B[i] = A[40000 + i, 5]"),
                       "FlattenBuffer");
  };
  EXPECT_THAT(flattened("46340").text, Not(HasSubstr("int64")));
  EXPECT_EQ(flattened("65536").Planted({{R"(T.Cast("int64", 40000 + i) * T.int64(65536))", "(40000 + i) * 65536"}}),
            "overflow");
}

TEST(FlattenBuffer, KeepsVectorElementsAndSeparatedAxes) {
  const Application applied(Program(R"(A: T.Buffer((4, 3), "int32x4"), C: T.Buffer((4, 3), "int32x4"))", R"(
B = T.alloc_buffer((2, 2, 3, 1), "int32x4", axis_separators=[2])
for i, j in T.grid(4, 3):
    B[i // 2, i % 2, j, 0] = A[i, j]
for i in range(4):
    C[i, T.Ramp(0, 1, 3)] = B[1 - i // 2, i % 2, 0, T.Ramp(0, 1, 3)])"),
                            "FlattenBuffer");
  EXPECT_THAT(applied.text, HasSubstr(R"(T.alloc_buffer((4, 3), "int32x4", axis_separators=[1]))"));
  EXPECT_THAT(applied.text, HasSubstr("B[i // 2 * 2 + i % 2, j] = A_1[i * 3 + j]"));
}

}  // namespace
}  // namespace tircheck::test
