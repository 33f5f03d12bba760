// The functions of the `T` namespace that give a value, such as `T.Cast`, `T.exp` and `T.int64`.
#pragma once

#include <string_view>

#include "ir/script/value.h"

namespace tircheck::ir::script {

/// `name` is without the "T.". Throws Unsupported for a name that we do not know.
Value CallScriptFunction(std::string_view name, const Arguments& arguments);

/// The methods of a buffer that give a value, such as `access_ptr`.
Value CallBufferMethod(const Buffer& buffer, std::string_view name, const Arguments& arguments);

/// How a script spells a builtin, without the "T.".
std::string_view ScriptName(Builtin builtin);

/// The location in `buffer.vload(indices, predicate=mask)` or `buffer.vstore(...)`, as masks print before TVM 0.27.
Access VectorAccess(const Buffer& buffer, const Arguments& arguments);
/// Where a pointer is due, TVM 0.25 may print a buffer's name for its data.
Expr ToPointer(const Value& value);

}  // namespace tircheck::ir::script
