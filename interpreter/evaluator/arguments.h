// The arguments of a call, with what each pointer among them declares that it covers.
#pragma once

#include "interpreter/evaluator/external.h"

namespace tircheck::interpreter {

struct ArgumentNode {
  ir::Type type;
  DataNode* value;
  ir::Expr source = nullptr;
  /// For a `tvm_access_ptr`: its extent, and the rest of what it declares.
  IndexNode* extent = nullptr;
  Reach declared = {};
  /// For a pointer into a matched buffer.
  std::optional<Binding> view = {};
};

/// A vector is passed as its lanes.
std::vector<ExternalArgument> EvaluateArguments(Machine& machine, const std::vector<ArgumentNode>& nodes);

}  // namespace tircheck::interpreter
