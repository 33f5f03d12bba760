// Where in a buffer or a launch a failure lies.
#pragma once

#include "interpreter/inputs.h"
#include "verifier/verdict.h"

namespace tircheck::verifier {

/// `cells` are those of the argument's storage that differ.
Picture DrawCells(const std::string& name, const interpreter::Argument& argument, const std::vector<int64_t>& cells);
Picture DrawCollision(const interpreter::Collision& collision, const std::string& cell);

}  // namespace tircheck::verifier
