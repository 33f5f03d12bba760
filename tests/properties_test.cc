// Properties over random programs. RC_PARAMS="seed=1 max_success=100000" makes a campaign of them.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "interpreter/bounded_domain.h"
#include "ir/equal.h"
#include "ir/print.h"
#include "ir/well_formed.h"
#include "opt/opt.h"
#include "smt/solver.h"
#include "tests/generator.h"
#include "tests/support.h"
#include "verifier/check.h"

namespace tircheck::test {
namespace {

using interpreter::Index;
using interpreter::Outcome;
using interpreter::Word;
using ir::Type;

ir::Module GenerateProgram() {
  const std::string body = GenerateBody();
  RC_LOG() << body;
  ir::Module module = Program(kGeneratedParams, body);
  const auto defect = ir::Inspect(module, module.functions[0]).defect;
  RC_ASSERT((defect ? defect->message : "").empty());
  return module;
}

interpreter::Inputs GenerateInputs() {
  const uint64_t seed = Pick(1000);
  interpreter::Inputs inputs;
  for (const Type type : {Type::Int(32), Type::Int(32), Type::Float(32)}) {
    std::vector<Word> cells(kGeneratedCells);
    for (size_t i = 0; i < cells.size(); ++i) {
      cells[i] = interpreter::FromNumber(
          type, static_cast<double>(interpreter::Mix(seed, inputs.storages.size(), i) % 19) - 6);
    }
    AddTensor(inputs, type, {kGeneratedCells}, cells);
  }
  return inputs;
}

std::string Summary(const Outcome& outcome) {
  if (!outcome.fault) return outcome.eager_fault ? "defined only if lazy" : "defined";
  std::string text =
      std::string(NameOf(outcome.fault->kind)) + " at line " + std::to_string(outcome.fault->moment.stmt->line);
  for (const auto& [name, value] : outcome.fault->moment.loops) text += ", " + name + " = " + std::to_string(value);
  return text;
}

void AssertSameOutcome(const Outcome& a, const Outcome& b) {
  RC_ASSERT(Summary(a) == Summary(b));
  for (int i = 0; i < 3 && !a.fault; ++i) RC_ASSERT(CellsOf(a, i) == CellsOf(b, i));
}

RC_GTEST_PROP(Properties, LanesAgreeWithOneAtATime, ()) {
  const ir::Module module = GenerateProgram();
  interpreter::Domain concrete;
  interpreter::Interpreter lanes(module, module.functions[0]);
  // The second run starts with what the first has learned.
  for (const int max_lanes : {2048, 2 + Pick(30)}) {
    const interpreter::Inputs inputs = GenerateInputs();
    const Outcome serial =
        interpreter::Interpreter(module, module.functions[0]).Run(inputs, concrete, {.max_lanes = 1});
    RC_TAG(serial.fault ? std::string(NameOf(serial.fault->kind)) : "defined");
    AssertSameOutcome(lanes.Run(inputs, concrete, {.max_lanes = max_lanes}), serial);
  }
}

RC_GTEST_PROP(Properties, BoundsDoNotChangeValues, ()) {
  const ir::Module module = GenerateProgram();
  const interpreter::Inputs inputs = GenerateInputs();
  interpreter::Domain concrete;
  interpreter::BoundedDomain bounded(FloatMode::kReal);
  interpreter::Interpreter program(module, module.functions[0]);
  AssertSameOutcome(program.Run(inputs, concrete), program.Run(inputs, bounded));
}

RC_GTEST_PROP(Properties, PrintingThenReadingChangesNothing, ()) {
  const ir::Module module = GenerateProgram();
  const std::string text = ir::PrintModule(module);
  const ir::Module reread = ir::ParseModule(text, "printed.py");
  RC_ASSERT(ir::Identical(module.functions[0], reread.functions[0]));
  RC_ASSERT(ir::PrintModule(reread) == text);
}

RC_GTEST_PROP(Properties, WhatIsProvedAlsoRunsAlike, ()) {
  const ir::Module module = GenerateProgram();
  std::string text;
  try {
    text = ir::PrintModule(opt::Transform(module, {"LowerMatchBuffer"}).module);
  } catch (const passes::Refusal&) {
    RC_DISCARD("the start of a region changes inside its block");
  }
  RC_ASSERT(check(module, ir::ParseModule(text, "lowered.py")).status != Verdict::Status::kRefuted);
  // Change one digit of an expression.
  const size_t digit =
      text.find_first_of("1234", text.find('\n', text.find("def main")) + Pick(static_cast<int>(text.size())) / 2);
  if (digit != std::string::npos && std::string_view(" ([").find(text[digit - 1]) != std::string_view::npos &&
      text[digit + 1] != ')')
    ++text[digit];
  RC_LOG() << text;
  const ir::Module mutant = ir::ParseModule(text, "mutant.py");
  if (check(module, mutant).status != Verdict::Status::kProved) return;
  const interpreter::Inputs inputs = GenerateInputs();
  interpreter::Domain concrete;
  const Outcome before = interpreter::Interpreter(module, module.functions[0]).Run(inputs, concrete);
  if (!before.fault)
    AssertSameOutcome(before, interpreter::Interpreter(mutant, mutant.functions[0]).Run(inputs, concrete));
}

Type PickIntegerType() {
  const int bits = 8 << Pick(4);
  return Pick(2) == 0 ? Type::Int(bits) : Type::UInt(bits);
}

Word PickValue(Type type) {
  const std::array<Word, 5> centres{0, 20, type.highest(), type.lowest(), Word{1} << (type.bits / 2)};
  const uint64_t centre = centres[Pick(centres.size())];
  return interpreter::Wrap(type, static_cast<Word>(centre + Pick(17) - 8));
}

RC_GTEST_PROP(Properties, IndexShortcutsAgreeWithEachLane, ()) {
  const Type type = PickIntegerType();
  const auto op =
      interpreter::Operation::Binary(static_cast<ir::ExprKind>(Pick(static_cast<int>(ir::ExprKind::kGE) + 1)), type);
  const auto lanes = [&] {
    std::vector<Word> words(1 << Pick(3), PickValue(type));
    for (Word& word : words)
      word = Pick(4) == 3 ? PickValue(type)
                          : interpreter::Wrap(type, static_cast<Word>(static_cast<uint64_t>(word) + Pick(5)));
    return interpreter::FromWords(words.data(), static_cast<int>(words.size()));
  };
  const Index a = lanes();
  const Index b = lanes();
  Index result;
  const Index faults = ApplyToLanes(op, a, b, result);
  for (int lane = 0; lane < 4; ++lane) {
    const std::optional<Word> expected = op(a.At(lane, 4), b.At(lane, 4));
    RC_ASSERT(faults.At(lane, 4) == (expected ? 0 : 1));
    RC_ASSERT(result.At(lane, 4) == expected.value_or(result.At(lane, 4)));
  }
}

RC_GTEST_PROP(Properties, TheSolverNeverContradictsTheInterpreter, ()) {
  const Type type = PickIntegerType();
  const std::vector<ir::Var> vars{ir::NewVar("x", type), ir::NewVar("y", type)};
  const std::array values{PickValue(type), PickValue(type)};
  const ir::Expr expr = GenerateInteger(vars, 2);
  RC_LOG() << ir::ToString(expr) << " at " << values[0] << ", " << values[1];
  smt::Solver solver;
  for (size_t i = 0; i < vars.size(); ++i)
    solver.Assume(ir::Binary(ir::ExprKind::kEQ, vars[i], ir::IntImm(type, values[i])));
  const auto value =
      interpreter::EvaluateScalar(expr, [&](const ir::VarNode& var) { return values[&var == vars[0].get() ? 0 : 1]; });
  // It may fail to prove the truth, since bit operations are uninterpreted. It may never prove anything else.
  const ir::Expr falsehood =
      value ? ir::Binary(ir::ExprKind::kNE, expr, ir::IntImm(type, *value)) : ir::Binary(ir::ExprKind::kEQ, expr, expr);
  RC_ASSERT_FALSE(solver.Proves({falsehood}));
  if (value) solver.Assume(ir::Not(falsehood));
  RC_ASSERT_FALSE(solver.Proves({ir::IntImm(Type::Bool(), 0)}));
}

}  // namespace
}  // namespace tircheck::test
