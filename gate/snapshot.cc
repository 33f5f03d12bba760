#include "gate/snapshot.h"

#include "ir/error.h"
#include "worker/parallel.h"

namespace tircheck::gate {

Snapshot::Snapshot(void* handle, const std::string& version, const Snapshot* earlier) {
  try {
    copy_.emplace(handle, version, earlier && earlier->copy_ ? &*earlier->copy_ : nullptr);
  } catch (const Unsupported& construct) {
    obstacle_ = construct.what();
  }
}

const ir::graph::Digests& Snapshot::all_digests() const {
  static const ir::graph::Digests kNone;
  return copy_ ? copy_->digests() : kNone;
}

bool Snapshot::HasSameFunctions(const Snapshot& other) const {
  return HasSamePrimFuncs(other) && other_digests() == other.other_digests();
}

bool Snapshot::HasSamePrimFuncs(const Snapshot& other) const {
  return obstacle_.empty() && other.obstacle_.empty() && digests() == other.digests();
}

ir::Module Snapshot::Read(const std::string& source) const {
  if (!obstacle_.empty()) throw Unsupported(obstacle_);
  if (digests().empty()) return {source};
  worker::ForEachInParallel(copy_->function_count(), 0, [&](size_t i) { copy_->Prepare(i, source); });
  return copy_->Read(source);
}

SnapshotPtr TakeSnapshot(void* handle, const std::string& version) {
  static thread_local SnapshotPtr last;
  SnapshotPtr fresh = std::make_shared<const Snapshot>(handle, version, last.get());
  if (!last || fresh->digests().empty() || fresh->all_digests() != last->all_digests()) last = std::move(fresh);
  return last;
}

}  // namespace tircheck::gate
