// Copies a live TVM object, by reflection. The copy is the graph that `tvm.ir.save_json` writes, so one table a release
// serves both, and what is saved after a failure is exactly what was judged.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tircheck::ir::graph {

/// Hashes of a module. Equal hashes mean equal things, in any process.
struct Digests {
  /// By name.
  std::map<std::string, uint64_t> prim_funcs = {};
  /// Of the other functions, less their tensors' contents.
  std::map<std::string, uint64_t> others = {};
  /// Of its attributes, and of TVM's version.
  uint64_t context = 0;

  bool operator==(const Digests&) const = default;
};

struct LiveCopy {
  /// It leaves out the spans of expressions, tensors' contents, and the bodies of functions that are not PrimFuncs.
  std::string json;
  Digests digests = {};
};

/// `handle` is the TVMFFIObjectHandle of an IRModule or a PrimFunc, and `version` that of the TVM which made it. No
/// reference is kept. Throws Unsupported.
LiveCopy CopyLive(void* handle, const std::string& version);

/// Whether a copy would have these digests, which is quicker to find out than to make one.
bool HasDigests(void* handle, const std::string& version, const Digests& digests);

}  // namespace tircheck::ir::graph
