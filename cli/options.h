// The command line's commands and options.
#pragma once

#include "cli/commands.h"

namespace tircheck::cli {

/// Returns the exit status, and passes on what the command throws.
int ParseAndRun(int argc, char** argv);

}  // namespace tircheck::cli
