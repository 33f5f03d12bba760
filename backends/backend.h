// Does the code that TVM generates for a program compute what the program does?
#pragma once

#include "backends/build.h"
#include "report/record.h"
#include "verifier/options.h"

namespace tircheck::backends {

struct Request {
  /// A program and a target, or all of a saved build.
  Bundle bundle;
  /// The options of the PassContext, as a JSON object.
  std::string config = "{}";
  /// Where to save the build. Empty for nowhere.
  std::string save_folder = {};
};

/// Never `proved`. The `pass` of a refutation is whoever is to blame. Throws InputError.
report::Record CheckBackend(Workers& workers, const Request& request, const Options& options);

}  // namespace tircheck::backends
