// One application of one of our passes, as a user asks for it.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tircheck::opt {

struct Step {
  std::string pass;
  /// Each as the user typed it.
  std::vector<std::string> arguments = {};
  std::map<std::string, std::string> keywords = {};
};

/// Reads "NAME" or "NAME:ARGUMENT,KEY=VALUE,...". Throws InputError.
Step ParseStep(const std::string& spelling);

}  // namespace tircheck::opt
