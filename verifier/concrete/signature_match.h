// Whether `after` can be called with the arguments of `before`.
#pragma once

#include <vector>

#include "interpreter/inputs.h"
#include "ir/module.h"

namespace tircheck::verifier {

// Both throw Unsupported for a change of signature, which no run can judge.

/// Storage that legalization has retyped, such as bfloat16 as uint16, is no change.
void RequireSameKinds(const std::vector<ir::Param>& before, const std::vector<ir::Param>& after);
/// Whether the shapes, strides and offsets that `after` declares are those of the arguments.
void RequireSameLayouts(const interpreter::Inputs& inputs, const std::vector<ir::Param>& after);

}  // namespace tircheck::verifier
