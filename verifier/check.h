// Does `after` refine `before`?
#pragma once

#include "ir/module.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck {

/// Judges each function that can be called from outside, and returns the most important verdict.
/// Throws InputError if the options do not fit the programs.
// NOLINTNEXTLINE(readability-identifier-naming): it is spelled as the command is
Verdict check(const ir::Module& before, const ir::Module& after, const Options& options = {});

/// What holds of several pairs together. There must be one.
Verdict Weakest(const std::vector<Verdict>& verdicts);

}  // namespace tircheck
