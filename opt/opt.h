// Applies our passes by name, and checks what they give.
#pragma once

#include <optional>

#include "ir/module.h"
#include "opt/step.h"
#include "passes/refusal.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck::opt {

/// "LowerMatchBuffer", "ComputeInline:BUFFER" and so on, a line each.
std::string ListPasses();
/// Throws InputError unless there is such a pass, and it takes such arguments.
void RequireKnown(const Step& step);

struct Transformed {
  ir::Module module;
  /// Those under which it must refine the original. They explain a changed signature.
  Options options;
  bool changes_signature = false;
};

/// Transforms `options.function`, or else each function that has what the step names. The result is not yet checked.
/// Throws passes::Refusal, InputError or Unsupported.
Transformed Transform(const ir::Module& module, const Step& step, Options options = {});

struct Result {
  /// `invalid` if the pass refused.
  Verdict verdict;
  /// Empty if the pass refused or was refuted.
  std::optional<ir::Module> module = {};
};

/// Transforms and checks. Throws InputError or Unsupported.
Result Apply(const ir::Module& module, const Step& step, const Options& options = {});

}  // namespace tircheck::opt
