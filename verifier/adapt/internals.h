// The tests of a pass often use a function that has no output at all, such as one that only evaluates `x // y`.
#pragma once

#include <optional>

#include "verifier/options.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

/// Judges such a pair by the values that it evaluates and stores. Empty unless they agree: a pass is free to change
/// what nobody can see.
std::optional<Verdict> JudgeInternals(const Subject& before, const Subject& after, const Options& options);

}  // namespace tircheck::verifier
