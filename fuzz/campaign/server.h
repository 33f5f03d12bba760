// The worker: a process that does a campaign's tasks, one a line, on its descriptor 3.
#pragma once

#include "fuzz/targets/target.h"

namespace tircheck::fuzz {

/// The command of ours that calls Serve. Its argument is the Python to use if a task names none.
constexpr const char* kServeCommand = "serve-fuzz";

/// Returns when the line is closed, or has been idle for five minutes. `version` must be the coordinator's.
void Serve(const std::string& version, const std::string& python,
           const std::function<BackendCheck(const std::string& python)>& open_backends);

}  // namespace tircheck::fuzz
