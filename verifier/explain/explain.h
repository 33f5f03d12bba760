// Puts a failing input into words.
#pragma once

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

/// A witness that holds the input and nothing else yet.
Witness DescribeInput(const InputSpace& space, const Trial& trial);
/// What a program does wrong, to follow its name: "divides by zero".
std::string_view Misdeed(FaultKind kind);
/// The refutation for a finding that has been replayed.
Verdict Explain(PairRunner& runner, const Trial& trial, const Finding& finding, const Options& options);
/// Adds the trace and the arrays that the options ask for. The trial is the last that the runner judged.
void Illustrate(PairRunner& runner, const Trial& trial, const Options& options, Verdict& verdict);
/// The programs of a verdict that has a witness, with its statements marked.
std::array<ir::Listing, 2> ListSides(const Subject& before, const Subject& after, const Witness& witness);

}  // namespace tircheck::verifier
