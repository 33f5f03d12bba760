// Our passes by name, each with the reading of its arguments.
#pragma once

#include <stdexcept>

#include "ir/module.h"
#include "opt/step.h"
#include "verifier/options.h"

namespace tircheck::opt {

/// A function lacks something that the step names. Another of the module may have it.
class Absent : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Entry {
  std::string_view name;
  /// What follows the name: ":BUFFER".
  std::string_view form;
  bool (*accepts)(const Step& step);
  /// Adds to the options what the checker must know. Throws Absent, InputError or passes::Refusal.
  ir::Function (*transform)(const ir::Function& function, const Step& step, Options& options);
};

const std::vector<Entry>& Registry();

}  // namespace tircheck::opt
