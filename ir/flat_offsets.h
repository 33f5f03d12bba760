// FlattenBuffer of TVM 0.25 adds a buffer's elem_offset to its indices, and leaves it on the flat buffer as well, where
// back ends ignore it. Nothing marks a function as flattened, so that is told from its form.
#pragma once

#include "ir/module.h"

namespace tircheck::ir {

/// Zeroes such offsets. `is_certain` says that the function is from that release, and not merely may be. Throws
/// Unsupported where the form leaves it open whether an offset counts.
void DropStaleOffsets(Function& function, bool is_certain);

}  // namespace tircheck::ir
