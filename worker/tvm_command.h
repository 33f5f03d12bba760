// How to start the Python child that runs TVM.
#pragma once

#include <string>
#include <vector>

namespace tircheck::worker {

/// It carries python/tircheck/_worker.py, so `python` needs only TVM.
std::vector<std::string> TvmCommand(const std::string& python);

}  // namespace tircheck::worker
