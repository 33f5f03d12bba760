// One case: a program, what is done to it, and what came of that.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/module.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck::fuzz {

struct Case {
  /// It has one function.
  ir::Module program;
  /// For TVM, calls in Python: `sch.unroll(...)`, `tirx.transform.UnrollLoop()`. For our passes, what `opt` takes.
  std::vector<std::string> steps = {};
  /// The options of the PassContext, as a JSON object.
  std::string config = "{}";
};

std::string ToJson(const Case& given);
/// Throws InputError.
Case ParseCase(const std::string& json);

/// What the last step did wrong.
struct Failure {
  std::string pass;
  /// It is refuted. After a crash or a hang it has no witness.
  Verdict verdict;
  ir::Module before;
  /// Empty after a crash or a hang, and for a back end.
  std::optional<ir::Module> after = {};
  Options options = {};

  /// A verdict's kind, or "hang" if it is the transformation that does not end.
  std::string kind() const;
  /// A step that did not return.
  static Failure Fatal(std::string pass, ir::Module before, bool is_hang, const std::string& how);
};

struct Outcome {
  /// Without the steps that were refused or not reached.
  Case taken;
  std::optional<Failure> failure = {};
  /// For each step, whether it changed the program.
  std::vector<bool> changes = {};
  /// Each stands for one kind of change by one pass.
  std::vector<uint64_t> novelties = {};
  /// Pairs that were decided.
  int pairs = 0;
  /// The program is ill-formed or undefined, or TVM does not take it.
  bool is_invalid = false;
  /// Why something was not judged: "refused: split", "unknown: ...".
  std::vector<std::string> skips = {};
};

enum class Rigor : uint8_t {
  /// A few inputs for every step, and no solver.
  kScreen,
  /// The whole checker for every step.
  kSearch,
  /// More inputs, for the last step alone.
  kReduce,
  /// The whole checker for the last step, on what TVM's own parser makes of the program.
  kConfirm,
};

/// Judges one step, and notes the result. Returns whether the case can go on.
bool JudgeStep(const ir::Module& before, const ir::Module& after, Options options, Rigor rigor, Outcome& outcome);
/// The same, given a verdict.
bool NoteVerdict(Failure candidate, Outcome& outcome);
/// The checker's options at that rigor.
Options WithRigor(Options options, Rigor rigor);

}  // namespace tircheck::fuzz
