#include "verifier/fingerprint/conversions.h"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "interpreter/operation.h"
#include "ir/print.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"
#include "ir/well_formed.h"
#include "smt/float_bits.h"
#include "tests/generator.h"
#include "tests/support.h"

namespace tircheck::test {
namespace {

/// What `text` is recognised as, or "" for nothing. In it, `{0}` and `{1}` stand for the bits of two floats.
std::string Recognised(const std::string& from, const std::string& to, const std::string& text) {
  const ir::Type type = *ir::ParseType(from);
  const std::string bits = ToString(ir::Type::UInt(type.bits).WithLanes(type.lanes));
  const auto bits_of = [&](int index) { return fmt::format(R"(T.reinterpret("{}", A[{}]))", bits, index); };
  const std::string value = fmt::format(fmt::runtime(text), bits_of(0), bits_of(1));
  const ir::Module module = Program(fmt::format(R"(A: T.Buffer((2,), "{}"), B: T.Buffer((1,), "{}"))", from, to),
                                    fmt::format(R"(B[0] = T.reinterpret("{}", {}))", to, value));
  EXPECT_FALSE(ir::Inspect(module, module.functions[0]).defect) << text;
  ir::Expr cast;
  ir::ForEachStmt(module.functions[0].body, [&](const ir::Stmt& stmt) {
    if (const auto* store = stmt->As<ir::Store>()) cast = verifier::RecogniseConversion(store->value);
  });
  return cast ? ir::ToString(cast) : "";
}

std::string Widened(const std::string& text) { return Recognised("bfloat16", "float32", text); }
std::string Narrowed(const std::string& text) {
  return Recognised("float32", "bfloat16", R"(T.Cast("uint16", )" + text + ")");
}

TEST(Conversions, WideningBfloat16IsACastOnlyIfItIsRight) {
  EXPECT_EQ(Widened(R"(T.Cast("uint32", {0}) << 16)"), R"(T.Cast("float32", A[0]))");
  EXPECT_NE(Widened(R"(T.Cast("uint32", {0}) * 65536)"), "");
  EXPECT_NE(Widened(R"(~T.Cast("uint32", ~{0}) << 16)"), "");
  EXPECT_NE(Widened(R"(T.Cast("int32", T.reinterpret("int16", {0})) * 65536)"), "");
  EXPECT_EQ(Widened(R"(T.Cast("int32", {0}) * 65536)"), "") << "it overflows";
  EXPECT_EQ(Widened(R"(T.Cast("uint32", {0}) << 15)"), "");
  EXPECT_EQ(Widened(R"(T.Cast("uint32", {0}) << 48)"), "");
  EXPECT_EQ(Widened(R"(T.Cast("uint32", {0} & {1}) << 16)"), "");
  EXPECT_EQ(Widened(R"(T.Cast("uint32", {0}) << 16 | T.Cast("uint32", {0} == 0x7f7f))"), "");
  EXPECT_EQ(Widened(R"(T.Cast("uint32", T.Select({0} == 0x8000, T.uint16(0), {0})) << 16)"), "") << "-0 loses its sign";
  EXPECT_EQ(Widened("T.uint32(0)"), "");
  EXPECT_EQ(Recognised("float16", "float32", R"(T.Cast("uint32", {0}) << 16)"), "");
}

TEST(Conversions, NarrowingToBfloat16IsACastOnlyIfItRoundsToEven) {
  EXPECT_EQ(Narrowed("{0} + (({0} >> 16 & 1) + 32767) >> 16"), R"(T.Cast("bfloat16", A[0]))");
  EXPECT_NE(Narrowed(R"(({0} >> 16) + T.Cast("uint32", ({0} & 65535) + ({0} >> 16 & 1) > 32768))"), "");
  EXPECT_EQ(Narrowed("{0} >> 16"), "");
  EXPECT_EQ(Narrowed("{0} + 32768 >> 16"), "");
  EXPECT_EQ(Narrowed("{0} + 32767 >> 16"), "");
  EXPECT_EQ(Narrowed("{0} + (({0} >> 16 & 1) + 32766) >> 16"), "");
  EXPECT_EQ(Narrowed("{0} + (({0} >> 17 & 1) + 32767) >> 16"), "");
  EXPECT_EQ(Narrowed("{0} + (({0} >> 16 & 1) + 32767) >> 15"), "");
  EXPECT_EQ(Narrowed("{0} + (({1} >> 16 & 1) + 32767) >> 16"), "");
}

TEST(Conversions, OneBadValueInFourBillionIsEnough) {
  const std::string rare = R"(T.Cast("uint32", {0} == 0x12345678))";
  EXPECT_EQ(Narrowed("({0} + (({0} >> 16 & 1) + 32767) >> 16) + " + rare), "");
  EXPECT_EQ(Narrowed("({0} + (({0} >> 16 & 1) + 32767) >> 16) + (T.uint32(0) << 32 * " + rare + ")"), "");
  EXPECT_EQ(Narrowed(R"(({0} + (({0} >> 16 & 1) + 32767) >> 16) + T.Cast("uint32", (T.Cast("int32", )" + rare +
                     ") + 2147483647) & 0)"),
            "");
}

TEST(Conversions, VectorsAreConvertedLaneByLane) {
  EXPECT_EQ(Recognised("bfloat16x4", "float32x4", R"(T.Cast("uint32x4", {0}) << T.Broadcast(T.uint32(16), 4))"),
            R"(T.Cast("float32x4", A[0]))");
  EXPECT_EQ(Recognised("bfloat16x4", "float32x4", R"(T.Cast("uint32x4", {0}) << T.Ramp(T.uint32(16), T.uint32(1), 4))"),
            "");
  EXPECT_EQ(Recognised("bfloat16x2", "float32", R"(T.reinterpret("uint32", {0}))"), "");
}

TEST(Conversions, Float8MustGetZeroAndSubnormalsRight) {
  EXPECT_NE(Recognised("float8_e5m2", "float16", R"(T.Cast("uint16", {0}) << T.uint16(8))"), "");
  // As FP8ComputeLegalize writes it.
  const std::string sign_and_mantissa =
      R"(T.Cast("uint32", {0}) << 20 & 8388607 | T.Cast("uint32", {0} >> T.uint8(7)) << 31)";
  const std::string exponent = R"(T.Cast("uint32", ({0} << T.uint8(1) >> T.uint8(4)) + T.uint8(120)) << 23)";
  EXPECT_EQ(Recognised("float8_e4m3fn", "float32", sign_and_mantissa + " | " + exponent), "");
}

/// The identity on float8 stays a conversion when a term is added that the interpreter finds to be zero.
RC_GTEST_PROP(ConversionProperties, BitVectorsAgreeWithTheInterpreter, ()) {
  using enum ir::ExprKind;
  constexpr ir::Type kByte = ir::Type::UInt(8);
  constexpr ir::Type kFloat8{ir::TypeCode::kE5M2, 8};
  // Each query starts a Z3 of its own.
  if (Pick(8) != 0) return;
  const int width = 8 << Pick(4);
  const ir::Type type = Pick(2) == 0 ? ir::Type::Int(width) : ir::Type::UInt(width);
  const ir::Var var = ir::NewVar("x", type);
  const ir::Expr value = ir::IntImm(type, interpreter::Wrap(type, Pick(200) - 100));
  const ir::Expr expr = ir::Substitute(GenerateInteger({var}, 2), {{var, value}});
  RC_LOG() << ir::ToString(expr);
  const auto result = interpreter::EvaluateScalar(expr, [](const ir::VarNode&) { return std::nullopt; });
  const ir::Expr error = ir::Cast(kByte, ir::Binary(kNE, expr, ir::IntImm(type, result.value_or(0))));
  const bool divides = ir::Contains(expr, [](const ir::Expr& e) { return e->kind >= kDiv && e->kind <= kFloorMod; });
  RC_ASSERT(smt::ProvesConversion(ir::Binary(kAdd, ir::NewVar("bits", kByte), error), kFloat8, kFloat8) ==
            (result && !divides));
}

}  // namespace
}  // namespace tircheck::test
