// Each pass either refuses a generated program or gives one that the checker lets pass, and it must not always refuse.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "ir/equal.h"
#include "ir/print.h"
#include "ir/read.h"
#include "opt/opt.h"
#include "report/terminal.h"
#include "tests/generator.h"
#include "tests/pass_programs.h"
#include "tests/support.h"
#include "verifier/check.h"

namespace tircheck::test {
namespace {

constexpr int kPrograms = 120;

struct Case {
  ir::Module program;
  std::string pass;
};

void ExpectSound(const std::function<Case()>& generate, int least_changed) {
  int changed = 0;
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  params.maxSuccess = kPrograms;
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] {
        const Case given = generate();
        RC_LOG() << given.pass << "\n" << ir::PrintModule(given.program);
        try {
          const opt::Transformed made =
              opt::Transform(given.program, opt::ParseStep(given.pass), {.timeout_seconds = 5});
          const std::string text = ir::PrintModule(made.module);
          const Verdict verdict = check(given.program, ir::ParseModule(text, "after.py"), made.options);
          RC_LOG() << text << report::Describe(report::Record{.verdict = verdict});
          RC_ASSERT(verdict.passes());
          changed += ir::Identical(given.program.functions[0], made.module.functions[0]) ? 0 : 1;
        } catch (const passes::Refusal& refusal) {
          RC_SUCCEED(refusal.what());
        }
      },
      rc::detail::TestMetadata{}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
  EXPECT_GE(changed, least_changed);
}

std::string AnyBuffer() { return {static_cast<char>('A' + Pick(3))}; }
ir::Module AnyStages() { return GenerateStages(Pick(5) == 0); }

TEST(PassProperties, Specialize) {
  ExpectSound([] { return Case{GenerateStages(true), fmt::format("Specialize:n={}", 1 + Pick(9))}; }, kPrograms);
}

TEST(PassProperties, ComputeInline) {
  ExpectSound([] { return Case{AnyStages(), "ComputeInline:B"}; }, kPrograms / 4);
}

TEST(PassProperties, CacheRead) {
  ExpectSound([] { return Case{AnyStages(), "CacheRead:" + AnyBuffer()}; }, kPrograms / 2);
}

TEST(PassProperties, CacheWrite) {
  ExpectSound([] { return Case{AnyStages(), "CacheWrite:" + AnyBuffer()}; }, kPrograms / 2);
}

TEST(PassProperties, TransformLayout) {
  ExpectSound(
      [] {
        return Case{GenerateStages(), "TransformLayout:" + AnyBuffer() + "=" + GenerateIndexMap()};
      },
      kPrograms / 2);
}

TEST(PassProperties, CompactBuffer) {
  ExpectSound([] { return Case{AnyStages(), "CompactBuffer"}; }, kPrograms / 8);
}

TEST(PassProperties, FlattenBuffer) {
  ExpectSound([] { return Case{AnyStages(), "FlattenBuffer"}; }, kPrograms);
}

TEST(PassProperties, LocalPad) {
  ExpectSound([] { return Case{GenerateRaggedKernel(), "LocalPad"}; }, kPrograms / 5);
}

}  // namespace
}  // namespace tircheck::test
