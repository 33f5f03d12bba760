// The pair that `transform_layout` makes of a parameter: `after` takes the same elements in other places.
#pragma once

#include "verifier/adapt/adaptation.h"

namespace tircheck::verifier {

/// Makes `before` take each buffer that `--remap` names in its new layout. Throws InputError for a wrong map.
void Relayout(Adaptation& pair);

}  // namespace tircheck::verifier
