#include "interpreter/footprints.h"

#include <algorithm>
#include <unordered_map>

namespace tircheck::interpreter {
namespace {

constexpr size_t kFewKeys = 16;

/// Sets of footprints that were found clean, by a hash that leaves out where they lie.
uint64_t& CleanSlot(uint64_t shape) {
  static thread_local std::vector<uint64_t> clean(4096);
  return clean[shape % clean.size()];
}

}  // namespace

void FootprintLog::Open(int width, int threads, int64_t first_serial) {
  width_ = width;
  threads_ = threads;
  first_serial_ = first_serial;
  footprints_.clear();
  keys_.assign(kFewKeys, 0);
  words_ = 0;
}

bool FootprintLog::IsNew(uint64_t key) {
  size_t slot = key & (keys_.size() - 1);
  while (keys_[slot] != 0 && keys_[slot] != key) slot = (slot + 1) & (keys_.size() - 1);
  return std::exchange(keys_[slot], key) != key;
}

void FootprintLog::Record(int64_t serial, const Index& cells, const Index& mask, bool is_write) {
  if (serial >= first_serial_) return;
  const uint64_t key =
      Mix(cells.pattern.id() + 3 * mask.pattern.id() + 2 * serial + (is_write ? 1 : 0), cells.base, first_iteration_);
  if (!IsNew(key)) return;
  // Only a pattern that differs from the last is likely to take memory of its own.
  const auto is_same = [&](const Footprint& old) {
    return old.cells.pattern.id() == cells.pattern.id() && old.mask.pattern.id() == mask.pattern.id();
  };
  const bool is_shared =
      std::any_of(footprints_.end() - std::min<ptrdiff_t>(std::ssize(footprints_), 8), footprints_.end(), is_same);
  words_ += 16 + (is_shared ? 0 : cells.size() + mask.size());
  footprints_.push_back({key, serial, cells, mask, first_iteration_, count_, is_write});
  if (2 * footprints_.size() > keys_.size()) {
    keys_.assign(4 * keys_.size(), 0);
    for (const Footprint& footprint : footprints_) IsNew(footprint.key);
  }
}

bool FootprintLog::is_overfull() const { return words_ > 16 << 20; }

template <typename Owners>
bool FootprintLog::IsCleanByCell(const Footprint* first, const Footprint* last, Word least, Owners& owners) const {
  std::vector<Word> cells;
  std::vector<Word> active;
  for (const bool writes : {true, false}) {
    for (const Footprint* footprint = first; footprint != last; ++footprint) {
      if (footprint->is_write != writes) continue;
      const int size = std::max({footprint->cells.size(), footprint->mask.size(), width_ * footprint->count});
      const int within = size / (width_ * footprint->count);
      cells.resize(size);
      active.resize(size);
      footprint->cells.CopyTo(cells.data(), size);
      footprint->mask.CopyTo(active.data(), size);
      // An owner is an outer lane and an iteration. A clash between outer lanes is the enclosing loop's to find.
      const int64_t outer_lanes = width_ / threads_;
      for (int64_t outer = 1, lane = 0; lane < size; outer = outer == outer_lanes ? 1 : outer + 1) {
        for (int64_t iteration = 0; iteration < footprint->count; ++iteration) {
          const int64_t me = outer << 40 | ((footprint->first_iteration + iteration) & ((int64_t{1} << 40) - 1));
          for (int k = 0; k < within; ++k, ++lane) {
            if (active[lane] == 0) continue;
            int64_t& owner = owners[cells[lane] - least];
            if (owner != me && owner >> 40 == outer) return false;
            if (writes) owner = me;
          }
        }
      }
    }
  }
  return true;
}

bool FootprintLog::IsClean(const Footprint* first, const Footprint* last) const {
  uint64_t shape = Mix(width_, threads_);
  Word least = INT64_MAX;
  Word greatest = 0;
  int64_t touched = 0;
  bool is_written = false;
  for (const Footprint* f = first; f != last; ++f) {
    shape = Mix(shape + f->cells.pattern.id() + 3 * f->mask.pattern.id(), f->cells.base - first->cells.base,
                ((f->first_iteration - first->first_iteration) << 24) + int64_t{2} * f->count + (f->is_write ? 1 : 0));
    least = std::min(least, f->cells.base);
    greatest = std::max(greatest, f->cells.greatest());
    touched += f->cells.size();
    is_written |= f->is_write;
  }
  if (!is_written || CleanSlot(shape) == shape) return true;
  std::vector<int64_t> dense(greatest - least < 16 * touched + 4096 ? greatest - least + 1 : 0);
  std::unordered_map<Word, int64_t> sparse;
  if (!(dense.empty() ? IsCleanByCell(first, last, least, sparse) : IsCleanByCell(first, last, least, dense)))
    return false;
  CleanSlot(shape) = shape;
  return true;
}

bool FootprintLog::IsIndependent() {
  if (!std::ranges::is_sorted(footprints_, {}, &Footprint::serial))
    std::ranges::stable_sort(footprints_, {}, &Footprint::serial);
  const Footprint* end = footprints_.data() + footprints_.size();
  for (const Footprint* first = footprints_.data(); first != end;) {
    const Footprint* last = std::find_if(first, end, [&](const Footprint& f) { return f.serial != first->serial; });
    if (!IsClean(first, last)) return false;
    first = last;
  }
  return true;
}

void FootprintLog::MergeInto(FootprintLog* outer) {
  if (outer) {
    for (const Footprint& f : footprints_) outer->Record(f.serial, f.cells, f.mask, f.is_write);
  }
  Open(width_, threads_, first_serial_);
}

}  // namespace tircheck::interpreter
