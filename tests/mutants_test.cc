// Soundness on generated programs, and the mutator that it rests on. tools/mutants.cc runs longer campaigns.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "ir/print.h"
#include "opt/opt.h"
#include "tests/generator.h"
#include "tests/mutator.h"
#include "tests/second_opinion.h"
#include "tests/support.h"

namespace tircheck::test {
namespace {

RC_GTEST_PROP(MutantProperties, NoneThatDiffersIsProved, ()) {
  const ir::Module before = Program(kGeneratedParams, GenerateBody());
  ir::Module after = before;
  try {
    if (Pick(2) == 1) after = opt::Transform(before, {"LowerMatchBuffer"}).module;
  } catch (const passes::Refusal&) {
    RC_DISCARD("the start of a region changes inside its block");
  }
  const std::optional<Mutant> mutant = Mutate(after, Pick(1 << 20));
  RC_PRE(mutant.has_value());
  const Opinions opinions = CheckTwice(before, mutant->module, {.timeout_seconds = 0.25});
  RC_LOG() << ir::PrintModule(before) << mutant->change << "\n" << Describe(opinions);
  RC_TAG(std::string(NameOf(opinions.verdict.status)));
  RC_ASSERT_FALSE(opinions.is_wrong_proof());
}

TEST(Mutator, EveryFamilyBreaksAKernelAndASeedRepeats) {
  const ir::Module kernel = Program(R"(A: T.Buffer((32,), "float32"), B: T.Buffer((32,), "float32"))", R"(
S = T.alloc_buffer((32,), "float32", scope="shared")
for t in T.thread_binding(32, thread="threadIdx.x"):
    S[t] = A[t] * T.float32(3)
    T.tvm_storage_sync("shared")
    if t < 30:
        for k in range(3):
            B[t] = B[t] * T.float32(2) + S[t + k])");
  std::set<std::string_view> families;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const Mutant mutant = Mutate(kernel, seed).value();
    EXPECT_NE(ir::PrintModule(mutant.module), ir::PrintModule(kernel)) << mutant.change;
    EXPECT_EQ(ir::PrintModule(mutant.module), ir::PrintModule(Mutate(kernel, seed)->module));
    const Verdict verdict = check(kernel, mutant.module);
    EXPECT_NE(verdict.kind, FaultKind::kIllFormed) << mutant.change;
    if (verdict.status == Verdict::Status::kRefuted) families.insert(mutant.family);
  }
  EXPECT_EQ(families.size(), 10);
}

}  // namespace
}  // namespace tircheck::test
