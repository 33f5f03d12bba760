// The command that gives a verdict again.
#pragma once

#include <string>

#include "verifier/options.h"

namespace tircheck::report {

/// With the options that change a verdict, as a shell would take them.
std::string ReplayCommand(const std::string& before, const std::string& after, const Options& options);
/// The same for `tircheck backend`. Flags without a value are left out.
std::string BackendCommand(const std::string& program, const std::vector<std::pair<std::string, std::string>>& flags,
                           const Options& options);

}  // namespace tircheck::report
