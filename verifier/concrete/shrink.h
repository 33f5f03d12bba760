// Makes a witness small.
#pragma once

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

/// A simpler input on which the pair still fails with the same kind: smaller sizes, scalars nearer zero, and buffers
/// of zeros or of 1, 2, 3... where that will do.
Trial Shrink(PairRunner& runner, Trial trial, FaultKind kind);

}  // namespace tircheck::verifier
