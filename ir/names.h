#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>

namespace tircheck::ir {

/// Tells namesakes apart as TVM's printer does: `placeholder`, `placeholder_1`.
class Names {
 public:
  std::string Take(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second) name = wanted + "_" + std::to_string(++suffixes_[wanted]);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> suffixes_;
};

}  // namespace tircheck::ir
