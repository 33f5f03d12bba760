// TVM's IndexMap: where each element of a buffer goes when its layout changes.
#pragma once

#include <vector>

#include "ir/expr.h"

namespace tircheck::ir {

struct IndexMap {
  std::vector<Var> indices;
  /// Scalar integers.
  std::vector<Expr> results;
};

}  // namespace tircheck::ir
