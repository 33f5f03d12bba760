// Puts a failing input into words.
#pragma once

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

/// A witness that holds the input and nothing else yet.
Witness DescribeInput(const InputSpace& space, const Trial& trial);
/// What a program does wrong, to follow its name: "divides by zero".
std::string_view Misdeed(FaultKind kind);
/// The refutation for a finding that has been replayed.
Verdict Explain(PairRunner& runner, const Trial& trial, const Finding& finding);

}  // namespace tircheck::verifier
