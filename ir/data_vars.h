// In TVM 0.25 a buffer names its storage by a pointer variable, and may be used without a declaration. In our IR one
// buffer owns the storage, and every other is declared over it.
#pragma once

#include <unordered_map>

#include "ir/module.h"

namespace tircheck::ir {

using DataVars = std::unordered_map<Buffer, Var>;

/// Replaces each variable by the data of the parameter, allocation or match that defines it, and declares the views
/// that lack a declaration, or have it before their storage exists. It leaves alone a buffer that `data_vars` lacks.
void ResolveDataVars(const DataVars& data_vars, Function& function);

}  // namespace tircheck::ir
