// Judges one function against its counterpart.
#pragma once

#include "verifier/options.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

constexpr std::string_view kNothingToObserve = "there is nothing to observe: no buffer, result or external call";

/// Tries the methods, cheapest first. Throws Unsupported, and InputError if the options do not fit the function.
/// With `may_be_mute`, a pair that has nothing to observe is still proved if all its stores correspond.
Verdict Judge(const Subject& before, const Subject& after, const Options& options, bool may_be_mute = false);

}  // namespace tircheck::verifier
