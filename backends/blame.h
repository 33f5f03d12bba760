// Whose fault wrong code is.
#pragma once

#include "backends/build.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck::backends {

/// The first pass that the checker refutes, or else the code generator. The witness then says why.
std::string Blame(Build& build, Options options, Witness& witness);

}  // namespace tircheck::backends
