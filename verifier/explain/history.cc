#include "verifier/explain/history.h"

namespace tircheck::verifier {

using interpreter::Stored;

Scene History::Write::SceneIn(const Subject& subject) const {
  const bool is_copy = moment.reads.size() == 1 && moment.reads[0].value == value;
  return subject.SceneOf(moment, is_copy ? "" : "stores " + value);
}

History::Filter History::ToParameter(int storage, int64_t cell) {
  const auto overlaps = [cell](const Stored& stored, int64_t first, int64_t last) {
    const int size = stored.allocation.type().element_bytes();
    const int64_t start = (cell + stored.allocation.origin()) * size;
    return first < start + size && last + stored.type.element_bytes() > start;
  };
  return {[=](const Stored& stored, int64_t /*time*/) {
            return stored.storage == storage &&
                   overlaps(stored, stored.positions.base * stored.unit, stored.positions.greatest() * stored.unit);
          },
          [=](const Stored& stored, int64_t byte, int64_t /*time*/) { return overlaps(stored, byte, byte); }};
}

void History::Restart() {
  writes.clear();
  count = time_ = 0;
}

void History::Hear(const Stored& stored) {
  const int64_t serial = stored.serial;
  if (stored.storage < 0 && std::exchange(last_serial_, serial) != serial) buffers.insert(stored.allocation.name);
  if (!filter_.concerns(stored, ++time_)) return;
  for (int64_t lane = 0; lane < stored.lanes(); ++lane) {
    if (!stored.Runs(lane) || !filter_.takes(stored, stored.ByteOf(lane), time_)) continue;
    ++count;
    if (writes.size() == most_) writes.pop_back();
    auto [cell, moment] = stored.capture(lane, stored.lanes());
    writes.push_back({std::move(cell), interpreter::Show(stored.type, stored.ValueOf(lane)), std::move(moment), serial,
                      stored.ByteOf(lane), time_});
  }
}

}  // namespace tircheck::verifier
