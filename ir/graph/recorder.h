// Walks live TVM objects by reflection, and records them as `tvm.ir.save_json` would. It leaves out tensors' contents
// and the spans of all but statements.
#pragma once

#include "ir/graph/ffi.h"
#include "ir/graph/tape.h"

namespace tircheck::ir::graph {

/// Replaces what the tape holds. Returns a hash, which is equal for equal things in any process. It passes over spans,
/// so that it stays the same when code moves. Throws Unsupported.
uint64_t Record(const ffi::Any& root, Tape& tape);

/// Throws Unsupported if the object has no such field.
ffi::Owned FieldNamed(const ffi::Any& object, std::string_view name);

}  // namespace tircheck::ir::graph
