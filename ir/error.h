// The two ways in which a program can be turned away before it is judged.
#pragma once

#include <stdexcept>
#include <string>

namespace tircheck {

/// A file or an option that cannot be read. The message names the file, the line and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const std::string& file, int line, const std::string& cause)
      : std::runtime_error(file + ":" + std::to_string(line) + ": " + cause) {}
};

/// Valid TIR that tircheck cannot model. The message names the construct, and the verdict is `unknown`.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tircheck
