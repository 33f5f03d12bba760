#include "worker/tvm_command.h"

namespace tircheck::worker {

std::vector<std::string> TvmCommand(const std::string& python) {
  // Nothing in the user's folder may be imported by accident.
  return {
      python,
      "-c",
      "import sys; sys.path = [folder for folder in sys.path if folder]; exec(sys.argv[1])",
#include "worker_script.inc"
  };
}

}  // namespace tircheck::worker
