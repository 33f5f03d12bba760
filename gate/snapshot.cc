#include "gate/snapshot.h"

#include "ir/error.h"
#include "ir/read.h"

namespace tircheck::gate {

Snapshot::Snapshot(void* handle, const std::string& version) {
  try {
    ir::graph::LiveCopy copy = ir::graph::CopyLive(handle, version);
    json_ = std::move(copy.json);
    digests_ = std::move(copy.digests);
  } catch (const Unsupported& construct) {
    obstacle_ = construct.what();
  }
}

bool Snapshot::HasSameFunctions(const Snapshot& other) const {
  return HasSamePrimFuncs(other) && other_digests() == other.other_digests();
}

bool Snapshot::HasSamePrimFuncs(const Snapshot& other) const {
  return obstacle_.empty() && other.obstacle_.empty() && digests() == other.digests();
}

ir::Module Snapshot::Read(const std::string& source) const {
  if (!obstacle_.empty()) throw Unsupported(obstacle_);
  const std::scoped_lock lock(mutex_);
  if (!module_) module_ = digests().empty() ? ir::Module{} : ir::ParseModule(json(), source);
  ir::Module module = *module_;
  module.source = source;
  return module;
}

SnapshotPtr TakeSnapshot(void* handle, const std::string& version, bool expects_change) {
  static thread_local SnapshotPtr last;
  try {
    if (!expects_change && last && !last->digests().empty() && HasDigests(handle, version, last->all_digests()))
      return last;
  } catch (const Unsupported&) {
    last = nullptr;
  }
  return last = std::make_shared<const Snapshot>(handle, version);
}

}  // namespace tircheck::gate
