// The fuzzer's parts that need no TVM. tests/python/test_fuzz.py has the campaigns.
#include <gmock/gmock.h>

#include <array>

#include "fuzz/generate/expressions.h"
#include "fuzz/generate/programs.h"
#include "fuzz/reduce/oddities.h"
#include "fuzz/reduce/promises.h"
#include "fuzz/reduce/reduce.h"
#include "ir/print.h"
#include "ir/rewriter.h"
#include "ir/well_formed.h"
#include "smt/boxes.h"
#include "smt/solver.h"
#include "tests/support.h"

namespace tircheck::test {
namespace {

using namespace fuzz;
using enum ir::ExprKind;

TEST(Fuzz, ProgramsAndTheirMutantsAreValidAndKeepTheirPromises) {
  constexpr int kPrograms = 600;
  int kept = 0;
  for (int number = 0; number < kPrograms; ++number) {
    Chooser choose(1, number);
    ir::Module program = number % 5 < 2    ? GenerateNests(choose)
                         : number % 5 < 4  ? GenerateStages(choose, number % 20 == 2)
                         : number % 10 < 5 ? GenerateKernel(choose)
                                           : GenerateRaggedKernel(choose);
    const Oddities oddities = OdditiesOf({program});
    if (number % 3 == 0) program = Mutate(choose, program);
    ASSERT_EQ(OdditiesOf({program})[kOddReduction], oddities[kOddReduction]) << ir::PrintModule(program);
    const std::string text = ir::PrintModule(program);
    const ir::Inspection inspection = ir::Inspect(program, program.functions[0]);
    ASSERT_FALSE(inspection.defect) << inspection.defect->message << "\n" << text;
    ASSERT_THAT(inspection.free_vars, testing::IsEmpty()) << text;
    const Promises promises = PromisesOf(ir::ParseModule(text, "program.py"));
    kept += promises.is_judged && promises.keeps_ranges ? 1 : 0;
  }
  // The others overflow, or fail an assertion.
  EXPECT_GE(kept, kPrograms * 97 / 100);
}

ir::Module Copy(const std::string& loops, const std::string& axis, const std::string& index) {
  return Program(R"(A: T.Buffer((4, 4), "int32"), B: T.Buffer((4,), "int32"))",
                 "for " + loops + ":\n    with T.sblock(\"B\"):\n        v = T.axis.spatial(" + axis +
                     ")\n        B[v] = A[" + index + "]");
}

TEST(Fuzz, BrokenPromisesAreNoticed) {
  const Promises kept = PromisesOf(Copy("i in range(4)", "4, i", "0, v"));
  EXPECT_TRUE(kept.is_judged && kept.keeps_ranges && kept.covers_domains);
  EXPECT_FALSE(PromisesOf(Copy("i in range(4)", "4, i", "0, v + 1")).keeps_ranges);
  EXPECT_FALSE(PromisesOf(Copy("i in range(4)", "3, i", "0, v")).keeps_ranges);
  EXPECT_FALSE(PromisesOf(Copy("i in range(3)", "4, i", "0, v")).covers_domains);
  EXPECT_FALSE(PromisesOf(Copy("i in range(4)", "4, i", "4, v")).is_judged);
  EXPECT_TRUE(OdditiesOf({Copy("i in range(4)", "4, i", "0, v")}).none());
  EXPECT_TRUE(OdditiesOf({Copy("i, j in T.grid(4, 2)", "4, i", "0, v")}).any());
  EXPECT_TRUE(OdditiesOf({Copy("i in range(4)", "4, i", "T.Select(T.bool(True), 0, 1), v")}).any());
}

/// A pass that takes `%` for C's.
class Truncating : public Target, ir::Rewriter {
 public:
  ir::Module DrawProgram(Chooser& choose) override { return GenerateNests(choose); }
  Case Plan(Chooser& /*choose*/, ir::Module program, const std::vector<std::string>& /*earlier*/,
            bool /*is_plain*/) override {
    return {std::move(program), {"idle", "truncate"}};
  }
  Outcome Run(const Case& given, Rigor rigor, Chooser* /*choose*/) override {
    Outcome outcome{given, {}, std::vector<bool>(given.steps.size(), true)};
    ir::Module after = given.program;
    after.functions[0].body = RewriteStmt(after.functions[0].body);
    JudgeStep(given.program, after, {.pass = "truncate", .screens_with = 4}, rigor, outcome);
    return outcome;
  }

 private:
  ir::Expr RewriteExpr(const ir::Expr& expr) override {
    const ir::Expr result = Rewriter::RewriteExpr(expr);
    return result->kind == kFloorMod ? ir::Binary(kMod, result->operands[0], result->operands[1]) : result;
  }
};

TEST(Fuzz, ReductionKeepsTheFailureAndLittleElse) {
  Truncating target;
  int failures = 0;
  for (int number = 0; number < 400 && failures < 6; ++number) {
    Chooser choose(2, number);
    const Case given = target.Plan(choose, target.DrawProgram(choose), {}, false);
    const Outcome first = target.Run(given, Rigor::kScreen, nullptr);
    if (!first.failure) continue;
    ++failures;
    const std::optional<Outcome> reduced = Reduce(target, given);
    ASSERT_TRUE(reduced) << ir::PrintModule(given.program);
    const std::string text = ir::PrintFunction(reduced->taken.program.functions[0]);
    EXPECT_EQ(reduced->failure->kind(), first.failure->kind());
    EXPECT_THAT(reduced->taken.steps, testing::ElementsAre("truncate"));
    EXPECT_TRUE(PromisesOf(reduced->taken.program).is_judged) << text;
    EXPECT_LE(std::ranges::count(text, '\n'), 8) << text;
  }
  EXPECT_EQ(failures, 6);
  EXPECT_FALSE(Reduce(target, {Copy("i in range(4)", "4, i", "0, v % 2"), {"truncate"}}));
}

TEST(Boxes, AgreeWithZ3) {
  std::array<int, 2> answers{};
  for (int number = 0; number < 400; ++number) {
    Chooser choose(3, number);
    for (const Feature feature : {Feature::kNegatives, Feature::kDivision, Feature::kLogic}) choose.Allow(feature);
    choose.Forbid(Feature::kBits);
    Expressions random(choose);
    std::vector<ir::Expr> facts;
    const auto enter = [&](const ir::Var& var) {
      const ir::Expr start = random.Literal(choose.Between(-3, 2));
      facts.insert(facts.end(), {ir::Binary(kGE, var, start),
                                 ir::Binary(kLT, ir::Binary(kSub, var, start), random.Literal(choose.Between(1, 6)))});
      random.scope.indices.push_back({var, -3, 7});
    };
    enter(random.NewIndex("i"));
    enter(random.NewIndex("j"));
    facts.push_back(random.Condition(0));
    smt::Solver solver;
    for (const ir::Expr& fact : facts) solver.Assume(fact);
    const ir::Expr goal = random.Condition(1);
    if (const std::optional<bool> answer = smt::FollowsInBoxes(facts, goal)) {
      ++answers.at(*answer ? 1 : 0);
      EXPECT_EQ(*answer, solver.ProvesIfDefined(goal)) << number << ": " << ir::ToString(goal);
    }
    // Of "for some k", against each k in turn.
    const ir::Var k = random.NewIndex("k");
    random.scope.indices.push_back({k, 0, 2});
    const ir::Expr condition = random.Condition(0);
    ir::Expr any = ir::IntImm(ir::Type::Bool(), 0);
    for (const int value : {0, 1, 2})
      any = ir::Binary(kOr, any, ir::Substitute(condition, {{k, random.Literal(value)}}));
    const std::optional<bool> some = smt::SomeHoldsInBoxes(
        facts, {k}, {{ir::Binary(kGE, k, random.Literal(0)), ir::Binary(kLT, k, random.Literal(3)), condition}});
    if (some) {
      EXPECT_EQ(*some, solver.ProvesIfDefined(any)) << number << ": " << ir::ToString(condition);
    }
  }
  EXPECT_GT(std::min(answers[0], answers[1]), 80);
}

}  // namespace
}  // namespace tircheck::test
