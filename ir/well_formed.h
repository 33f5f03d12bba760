// The static rules of TIR: types, ranks and scopes. Everything that runs or proves a function relies on them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/module.h"

namespace tircheck::ir {

struct Defect {
  std::string message;
  /// Null for a defect in the signature.
  Stmt stmt;
  /// TVM makes such programs and may compile them, though they have no meaning as they stand.
  bool is_tolerated = false;
};

struct Inspection {
  /// The first rule that the function breaks.
  std::optional<Defect> defect;
  /// Scalars that it evaluates and nothing defines, in order of appearance. They are inputs.
  std::vector<Var> free_vars;
  /// The functions of the module that it calls.
  std::vector<const Function*> callees;
};

/// `function` must have a body.
Inspection Inspect(const Module& module, const Function& function);

}  // namespace tircheck::ir
