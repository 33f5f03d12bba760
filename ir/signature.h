// What a caller passes to a function, seen through the packed ABI.
#pragma once

#include <vector>

#include "ir/module.h"

namespace tircheck::ir {

struct Signature {
  std::vector<Param> params;
  /// DLPack's number for the device on which the tensors must claim to be.
  int64_t device_type = 1;
};

/// A function's own parameters; for a packed function, those that its prologue unpacks, with the dtypes that it
/// demands. Throws Unsupported for a prologue that MakePackedAPI did not write.
Signature SignatureOf(const Function& function);

}  // namespace tircheck::ir
