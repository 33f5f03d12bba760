// The method of concrete runs: looks for an input on which a pair differs.
#pragma once

#include "verifier/concrete/input_space.h"

namespace tircheck::verifier {

/// Never `proved`. Throws Unsupported.
Verdict TestPair(const Subject& before, const Subject& after, const Survey& survey, const InputSpace& space,
                 const Options& options);

}  // namespace tircheck::verifier
