// A module as it was at one moment. It holds none of TVM's objects, since passes behave differently on shared ones.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "ir/graph/live.h"
#include "ir/module.h"

namespace tircheck::gate {

class Snapshot {
 public:
  /// Takes the arguments of ir::graph::CopyLive.
  Snapshot(void* handle, const std::string& version);

  const std::string& json() const { return json_; }
  const ir::graph::Digests& all_digests() const { return digests_; }
  const std::map<std::string, uint64_t>& digests() const { return digests_.prim_funcs; }
  const std::map<std::string, uint64_t>& other_digests() const { return digests_.others; }
  uint64_t context() const { return digests_.context; }
  /// Whether it could be copied.
  bool is_whole() const { return obstacle_.empty(); }
  /// Relax functions count too.
  bool HasSameFunctions(const Snapshot& other) const;
  bool HasSamePrimFuncs(const Snapshot& other) const;
  /// Most passes change nothing, so the copy is read only when it is needed. Throws InputError or Unsupported.
  ir::Module Read(const std::string& source) const;

 private:
  std::string json_;
  ir::graph::Digests digests_;
  /// Why it could not be copied.
  std::string obstacle_;
  mutable std::mutex mutex_;
  mutable std::optional<ir::Module> module_;
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

/// The thread's last snapshot if the module still has the same functions, and otherwise a new one. It does not look
/// if a change is expected.
SnapshotPtr TakeSnapshot(void* handle, const std::string& version, bool expects_change);

}  // namespace tircheck::gate
