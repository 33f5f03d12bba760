// The pair that TVM's `PrimFunc.specialize` makes: `after` has literals where `before` has symbols.
#pragma once

#include "verifier/adapt/adaptation.h"

namespace tircheck::verifier {

/// Puts the value of each fixed symbol that `after` has lost into `before`, and drops it from the parameters.
void Specialize(Adaptation& pair);

}  // namespace tircheck::verifier
