#include "interpreter/race_watch.h"

#include <utility>

#include "interpreter/fault.h"

namespace tircheck::interpreter {

void RaceWatch::Open(int64_t first_serial) {
  first_serial_ = first_serial;
  used_ = 0;
  if (++generation_ == 0) table_.clear();
  if (table_.empty()) {
    table_.resize(64);
    generation_ = 1;
  }
}

RaceWatch::History& RaceWatch::Find(int64_t serial, int64_t byte) {
  // Neighbouring cells get neighbouring slots.
  size_t slot = (Mix(serial, byte >> 6) + (byte >> 2 & 15)) & (table_.size() - 1);
  for (; table_[slot].generation == generation_; slot = (slot + 1) & (table_.size() - 1)) {
    if (table_[slot].byte == byte && table_[slot].serial == serial) return table_[slot];
  }
  if (2 * ++used_ <= table_.size()) return table_[slot] = {.serial = serial, .byte = byte, .generation = generation_};
  if (table_.size() >= size_t{1} << 24) throw LimitReached("a parallel loop shares more cells than the limit of 2^23");
  const std::vector<History> old = std::exchange(table_, std::vector<History>(4 * table_.size()));
  used_ = 0;
  for (const History& history : old) {
    if (history.generation == generation_) Find(history.serial, history.byte) = history;
  }
  return Find(serial, byte);
}

std::optional<RaceWatch::Clash> RaceWatch::Read(int64_t serial, int64_t byte) {
  if (serial >= first_serial_) return std::nullopt;
  History& history = Find(serial, byte);
  if (history.changed && history.last_writer != iteration_) return Clash{history.last_writer, true};
  if (history.first_reader == kNobody) history.first_reader = iteration_;
  return std::nullopt;
}

std::optional<RaceWatch::Clash> RaceWatch::Write(int64_t serial, int64_t byte, bool changes_value) {
  if (serial >= first_serial_) return std::nullopt;
  History& history = Find(serial, byte);
  const auto is_other = [&](int64_t iteration) { return iteration != kNobody && iteration != iteration_; };
  if (is_other(history.first_writer) && (changes_value || history.unstable)) return Clash{history.first_writer, true};
  if (is_other(history.first_reader) && changes_value) return Clash{history.first_reader, false};
  history.unstable |= changes_value && (history.first_reader != kNobody || history.first_writer != kNobody);
  history.changed |= changes_value;
  if (history.first_writer == kNobody) history.first_writer = iteration_;
  history.last_writer = iteration_;
  return std::nullopt;
}

}  // namespace tircheck::interpreter
