#include "worker/python_command.h"

#include <array>

namespace tircheck::worker {

const char* TextOf(Script script) {
  static constexpr auto kTexts = std::to_array<const char*>({
#include "scripts.inc"
  });
  return kTexts[static_cast<size_t>(script)];
}

std::vector<std::string> PythonCommand(const std::string& python, Script script) {
  // Nothing in the user's folder may be imported by accident.
  return {python, "-c", "import sys; sys.path = [folder for folder in sys.path if folder]; exec(sys.argv[1])",
          TextOf(script)};
}

}  // namespace tircheck::worker
