// Judges one function against its counterpart.
#pragma once

#include "verifier/options.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

/// Tries the methods, cheapest first. Throws Unsupported, and InputError if the options do not fit the function.
Verdict Judge(const Subject& before, const Subject& after, const Options& options);

}  // namespace tircheck::verifier
