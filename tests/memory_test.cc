#include <gtest/gtest.h>

#include "tests/support.h"

namespace tircheck::test {
namespace {

TEST(Memory, OnlyTheTouchedPagesOfAHugeBufferExist) {
  const ir::Module module = Program(R"(A: T.Buffer((65536, 65536), "int8"))", "A[40000, 5] = A[3, 60000]");
  int64_t generated = 0;
  interpreter::Inputs inputs;
  AddTensor(inputs, ir::Type::Int(8), {65536, 65536}, {});
  inputs.storages[0].cells = int64_t{1} << 32;
  inputs.storages[0].fill = [&](int64_t first, int64_t count, interpreter::Word* words) {
    for (int64_t i = 0; i < count; ++i, ++generated) words[i] = (first + i) % 101;
  };
  interpreter::Domain concrete;
  const interpreter::Outcome outcome = interpreter::Interpreter(module, module.functions[0]).Run(inputs, concrete);
  EXPECT_EQ(outcome.storages[0]->Get(int64_t{40000} * 65536 + 5)[0], (3 * 65536 + 60000) % 101);
  EXPECT_EQ(generated, 2 * interpreter::Allocation::kPageCells);
}

TEST(Memory, PoisonStoredOverACleanTileIsStillSeen) {
  const ir::Module module = Program(R"(B: T.Buffer((16,), "int32"))", R"(
S = T.alloc_buffer((16,), "int32")
U = T.alloc_buffer((1,), "int32")
for i in range(16):
    S[i] = i
S[7] = U[0]
for i in range(16):
    B[i] = S[i])");
  interpreter::Inputs inputs;
  AddTensor(inputs, ir::Type::Int(32), {16}, std::vector<interpreter::Word>(16));
  interpreter::Domain concrete;
  const interpreter::Outcome outcome = interpreter::Interpreter(module, module.functions[0]).Run(inputs, concrete);
  EXPECT_EQ(outcome.fault.value().message, "stores an uninitialised value in B[7]");
}

}  // namespace
}  // namespace tircheck::test
