// A module as it was at one moment. It holds none of TVM's objects, since passes behave differently on shared ones.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ir/graph/live.h"
#include "ir/module.h"

namespace tircheck::gate {

class Snapshot {
 public:
  /// Takes the arguments of ir::graph::LiveCopy.
  Snapshot(void* handle, const std::string& version, const Snapshot* earlier);

  /// Empty unless it is whole.
  std::string ToJson() const { return copy_ ? copy_->ToJson() : ""; }
  const ir::graph::Digests& all_digests() const;
  const std::map<std::string, uint64_t>& digests() const { return all_digests().prim_funcs; }
  const std::map<std::string, uint64_t>& other_digests() const { return all_digests().others; }
  uint64_t context() const { return all_digests().context; }
  /// Whether it could be copied.
  bool is_whole() const { return copy_.has_value(); }
  /// Relax functions count too.
  bool HasSameFunctions(const Snapshot& other) const;
  bool HasSamePrimFuncs(const Snapshot& other) const;
  /// Most passes change nothing, so the copy is read only when it is needed. Throws InputError or Unsupported.
  ir::Module Read(const std::string& source) const;

 private:
  std::optional<ir::graph::LiveCopy> copy_;
  /// Why it could not be copied.
  std::string obstacle_;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

/// The thread's last snapshot if the module still has the same functions, and otherwise a new one.
SnapshotPtr TakeSnapshot(void* handle, const std::string& version);

}  // namespace tircheck::gate
