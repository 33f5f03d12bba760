// Changes that several passes make to definitions and blocks.
#pragma once

#include <functional>

#include "ir/module.h"

namespace tircheck::passes {

/// A compact buffer of another shape, with the same type and scope.
ir::Buffer Reshaped(const ir::Buffer& buffer, std::vector<ir::Expr> shape);

/// Defines `now` in place of the parameter or allocation `old`. With null the allocation goes. Blocks that name `old`
/// in their reads or writes lose both, which TVM's parser then infers.
ir::Function Redefine(ir::Function function, const ir::Buffer& old, const ir::Buffer& now);
/// Allocates `extra` where `buffer` is defined, and has the same blocks lose their reads and writes.
ir::Function AllocateBeside(ir::Function function, const ir::Buffer& buffer, const ir::Buffer& extra);

/// Replaces the axes of the chosen blocks by their values, and their `init` by a branch, so that they may use outer
/// loop variables. Throws Refusal for a reduction across threads, which only its axes mark.
ir::Function MakeOpaque(ir::Function function, const std::function<bool(const ir::Stmt&)>& is_chosen);

bool HasBlocks(const ir::Function& function);

}  // namespace tircheck::passes
