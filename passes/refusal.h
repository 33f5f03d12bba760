#pragma once

#include <stdexcept>
#include <string>

namespace tircheck::passes {

/// A pass will not transform this program. The message gives the cause, and `line` is 0 if it has no place.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& cause, int at_line = 0) : std::runtime_error(cause), line(at_line) {}
  int line;
};

}  // namespace tircheck::passes
