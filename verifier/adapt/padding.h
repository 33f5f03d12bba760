// What a program assumes of the padding in its inputs. `transform_layout` with a `pad_value` starts it with loops over
//
//   T.assume(not is_padding or A[i, j] == value)
#pragma once

#include <string>
#include <vector>

#include "ir/stmt.h"

namespace tircheck::verifier {

struct Padding {
  /// The same loops, storing each value where they assumed it.
  std::vector<ir::Stmt> fills = {};
  /// Those values, each once.
  std::vector<std::string> values = {};
  /// Whether an assumption about the buffer has any other form.
  bool has_other_assumption = false;
};

/// From the statements at the start of `body` that do nothing but assume.
Padding AssumedPadding(const ir::Stmt& body, const ir::Buffer& buffer);

}  // namespace tircheck::verifier
