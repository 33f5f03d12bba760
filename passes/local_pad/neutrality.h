#pragma once

#include "passes/local_pad/kernel.h"

namespace tircheck::passes::local_pad {

/// For each tile that is fetched: the value of its padding. Throws Refusal unless the executions that the released
/// guards used to prevent are proved to change no result.
std::unordered_map<ir::Buffer, ir::Expr> NeutralPadding(const Kernel& kernel);

}  // namespace tircheck::passes::local_pad
