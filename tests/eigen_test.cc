// The interpreter against Eigen, which we did not write.
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <random>
#include <unsupported/Eigen/CXX11/Tensor>

#include "ir/float_format.h"
#include "tests/support.h"

namespace tircheck::test {
namespace {

using interpreter::Word;
using ir::Type;

/// Small integers, on which float32 sums are exact in any order.
void Randomize(float* data, Eigen::Index size) {
  static std::mt19937 random(7);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
  std::generate_n(data, size, [&] { return static_cast<float>(random() % 19) - 9; });
}

template <typename Array>
std::vector<Word> WordsOf(const Array& array) {
  std::vector<Word> words(array.size());
  std::transform(array.data(), array.data() + array.size(), words.begin(),
                 [](float value) { return interpreter::FromReal(value + 0.0); });
  return words;
}

std::vector<Word> LastOutput(const ir::Module& module, const interpreter::Inputs& inputs) {
  interpreter::Domain concrete;
  const interpreter::Outcome outcome = interpreter::Interpreter(module, module.functions[0]).Run(inputs, concrete);
  EXPECT_FALSE(outcome.fault);
  return CellsOf(outcome, 2);
}

TEST(Eigen, TiledMatmul) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const ir::Module module = Program(R"(A: T.Buffer(("m", "k")), B: T.Buffer((k, "n")), C: T.Buffer((m, n)))", R"(
for io in T.parallel((m + 7) // 8):
    for jo, r, ii in T.grid((n + 15) // 16, k, 8):
        for ji in T.vectorized(16):
            with T.sblock("C"):
                i = T.axis.spatial(m, io * 8 + ii)
                j = T.axis.spatial(n, jo * 16 + ji)
                vr = T.axis.reduce(k, r)
                T.where(io * 8 + ii < m and jo * 16 + ji < n)
                with T.init():
                    C[i, j] = 0.0
                C[i, j] += A[i, vr] * B[vr, j])");
  for (const auto [m, n, k] : {std::array<int64_t, 3>{1, 1, 1}, {61, 75, 43}, {128, 256, 64}}) {
    Matrix a(m, k);
    Matrix b(k, n);
    Randomize(a.data(), a.size());
    Randomize(b.data(), b.size());
    interpreter::Inputs inputs;
    AddTensor(inputs, Type::Float(32), {m, k}, WordsOf(a));
    AddTensor(inputs, Type::Float(32), {k, n}, WordsOf(b));
    AddTensor(inputs, Type::Float(32), {m, n}, std::vector<Word>(m * n, interpreter::FromReal(5)));
    EXPECT_EQ(LastOutput(module, inputs), WordsOf(Matrix(a.lazyProduct(b))));
  }
}

TEST(Eigen, PaddedStridedConvolution) {
  using Volume = Eigen::Tensor<float, 3, Eigen::RowMajor>;
  const ir::Module module = Program("X: T.Buffer((13, 11, 5)), W: T.Buffer((4, 3, 3, 5)), Y: T.Buffer((4, 7, 6))", R"(
P = T.sblock_alloc_buffer((15, 13, 5))
for y, x, c in T.grid(15, 13, 5):
    P[y, x, c] = T.if_then_else(1 <= y < 14 and 1 <= x < 12, X[y - 1, x - 1, c], 0.0)
for f, y, x, dy, dx, c in T.grid(4, 7, 6, 3, 3, 5):
    with T.sblock("Y"):
        vf, vy, vx, ry, rx, rc = T.axis.remap("SSSRRR", [f, y, x, dy, dx, c])
        with T.init():
            Y[vf, vy, vx] = 0.0
        Y[vf, vy, vx] += P[vy * 2 + ry, vx * 2 + rx, rc] * W[vf, ry, rx, rc])");
  Volume image(13, 11, 5);
  Eigen::Tensor<float, 4, Eigen::RowMajor> filters(4, 3, 3, 5);
  Randomize(image.data(), image.size());
  Randomize(filters.data(), filters.size());
  const Volume padded = image.pad(Eigen::array<std::pair<int, int>, 3>{{{1, 1}, {1, 1}, {0, 0}}});
  Volume expected(4, 7, 6);
  for (int f = 0; f < 4; ++f) {
    const Volume filter = filters.chip(f, 0);
    const Volume full = padded.convolve(filter, Eigen::array<int, 3>{0, 1, 2});
    expected.chip(f, 0) = full.stride(Eigen::array<int, 3>{2, 2, 1}).chip(0, 2);
  }
  interpreter::Inputs inputs;
  AddTensor(inputs, Type::Float(32), {13, 11, 5}, WordsOf(image));
  AddTensor(inputs, Type::Float(32), {4, 3, 3, 5}, WordsOf(filters));
  AddTensor(inputs, Type::Float(32), {4, 7, 6}, std::vector<Word>(expected.size()));
  EXPECT_EQ(LastOutput(module, inputs), WordsOf(expected));
}

template <typename Half>
void ExpectSameFormat(Type type) {
  const ir::FloatFormat& format = ir::FormatOf(type);
  const auto multiply = interpreter::Operation::Binary(ir::ExprKind::kMul, type);
  const auto same = [](double ours, Half theirs) {
    return std::isnan(ours) ? std::isnan(static_cast<float>(theirs))
                            : interpreter::FromReal(ours) == interpreter::FromReal(static_cast<float>(theirs));
  };
  for (uint32_t bits = 0; bits < 65536; ++bits) {
    const auto x = Eigen::numext::bit_cast<Half>(static_cast<uint16_t>(bits));
    const auto y = Eigen::numext::bit_cast<Half>(static_cast<uint16_t>(bits * 40503 + 1));
    ASSERT_TRUE(same(format.Decode(bits), x)) << bits;
    ASSERT_EQ(format.Encode(format.Decode(bits)), bits);
    ASSERT_TRUE(same(interpreter::ToReal(multiply(interpreter::FromReal(static_cast<float>(x)),
                                                  interpreter::FromReal(static_cast<float>(y)))
                                             .value()),
                     x * y))
        << bits;
    // The ties of both formats, and their neighbours.
    for (const uint32_t low : {0x0fffU, 0x1000U, 0x1001U, 0x3000U, 0x7fffU, 0x8000U, 0x8001U}) {
      const auto single = std::bit_cast<float>(bits << 16 | low);
      ASSERT_TRUE(same(format.Round(single), Half(single))) << single;
    }
  }
}

TEST(Eigen, Float16) { ExpectSameFormat<Eigen::half>(Type::Float(16)); }
TEST(Eigen, BFloat16) { ExpectSameFormat<Eigen::bfloat16>({ir::TypeCode::kBFloat, 16}); }

}  // namespace
}  // namespace tircheck::test
