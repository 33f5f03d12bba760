// Judges a pair whose signatures differ in a way that the options explain. The programs are rewritten to share one
// signature, so that no method needs to know.
#pragma once

#include "verifier/options.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

/// As Judge, which it calls at once if there is nothing to adapt.
Verdict AdaptAndJudge(const Subject& before, const Subject& after, const Options& options);

/// Throws InputError if `--remap` names a buffer that none of the functions takes.
void RequireRemappedBuffers(const ir::Module& before, const Options& options);

}  // namespace tircheck::verifier
