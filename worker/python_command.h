// The Python scripts that are built into the program, so that a child needs nothing of our package.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tircheck::worker {

/// In python/tircheck: _worker.py, _stepper.py, _cluster.py and _reproducer.py.
enum class Script : uint8_t { kWorker, kStepper, kCluster, kReproducer };

const char* TextOf(Script script);
std::vector<std::string> PythonCommand(const std::string& python, Script script);

}  // namespace tircheck::worker
