// Our own passes, under TVM's names.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace tircheck::passes {

/// A pass will not transform this program. The message gives the cause.
class Refusal : public std::runtime_error {
 public:
  Refusal(const std::string& cause, int at_line) : std::runtime_error(cause), line(at_line) {}
  int line;
};

struct Pass {
  std::string_view name;
  /// Takes a well-formed function. Throws Refusal.
  ir::Function (*transform)(const ir::Function&);

  /// Transforms every function. Throws Refusal, or Unsupported if one could not be read.
  ir::Module operator()(const ir::Module& module) const;
};

const std::vector<Pass>& AllPasses();
/// Null if there is none of that name.
const Pass* FindPass(std::string_view name);

}  // namespace tircheck::passes
