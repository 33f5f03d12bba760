// Reads one `@T.prim_func`.
#pragma once

#include "ir/module.h"
#include "ir/script/evaluator.h"

namespace tircheck::ir::script {

/// Throws InputError. A function that holds a construct we do not know is returned with its name and no body.
Function ReadFunction(const Statement& def, Evaluator& evaluator);

}  // namespace tircheck::ir::script
