// Walks the two sides together, and shows that they do the same things in the same order.
#pragma once

#include "verifier/aligned/side.h"

namespace tircheck::verifier::aligned {

/// Both have been started. Throws NoProof, and Unsupported.
void MatchSides(Common& common, Side& before, Side& after, bool may_drop_assertions);

}  // namespace tircheck::verifier::aligned
