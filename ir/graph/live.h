// A copy of a live TVM module. It is the graph that `tvm.ir.save_json` writes, so one table a release serves both, and
// what is saved after a failure is exactly what was judged. Each function is copied apart, and so is read only once
// however many passes leave it alone.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ir/graph/tape.h"
#include "ir/module.h"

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

/// Several threads may use it at once.
class LiveCopy {
 public:
  /// `handle` is the TVMFFIObjectHandle of an IRModule or a PrimFunc, and `version` that of the TVM which made it. No
  /// reference is kept. Functions that are as in `earlier` are shared with it. Throws Unsupported.
  LiveCopy(void* handle, std::string version, const LiveCopy* earlier = nullptr);

  const Digests& digests() const { return digests_; }
  /// Functions that are not PrimFuncs have no bodies in it.
  std::string ToJson() const;

  // `source` names it in messages. Each throws InputError or Unsupported.

  size_t function_count() const { return parts_.size(); }
  /// Does the part of Read's work that is for one function, so that threads can share that.
  void Prepare(size_t function, const std::string& source) const;
  /// Of an IRModule.
  Module Read(const std::string& source) const;

 private:
  struct Part {
    std::string name;
    Tape tape;
    mutable std::mutex mutex;
    mutable std::optional<Function> function;
  };

  /// The attributes, and then the module's own nodes, for a file that has its functions' tapes before them or has none.
  Tape Frame(bool has_functions) const;

  std::string version_;
  /// The types of the module and of its functions' names. Empty for a PrimFunc.
  std::string_view module_type_;
  std::string_view name_type_;
  /// In the order of their names.
  std::vector<std::shared_ptr<const Part>> parts_;
  std::map<std::string, std::string_view> other_types_;
  Tape attrs_;
  Digests digests_;
};

}  // namespace tircheck::ir::graph
