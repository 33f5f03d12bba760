// The values of an expression that depends on data, one for each lane.
//
// Lanes nest: an inner loop or a vector splits each lane into several neighbours. So a value may be stored for fewer
// lanes than are running, and each entry then stands for an equal run of them. Index uses the same rule.
#pragma once

#include <array>
#include <memory>

#include "interpreter/words.h"

namespace tircheck::interpreter {

constexpr int kMaxPlanes = 3;

/// One value in some domain. The first word is its concrete value or poison, and the domain gives the others their
/// meaning. They are zero in a plain, exact value.
using Cell = std::array<Word, kMaxPlanes>;

/// Writes each of `from` values `to / from` times. `source` may be `target`.
void Spread(const Word* source, int from, Word* target, int to);

class Data {
 public:
  int size() const { return size_; }
  int planes() const { return planes_; }
  Word* plane(int k = 0) { return words_.get() + static_cast<ptrdiff_t>(k) * capacity_; }
  const Word* plane(int k = 0) const { return words_.get() + static_cast<ptrdiff_t>(k) * capacity_; }

  /// Leaves the contents unspecified.
  void Reset(int size, int planes) {
    if (size > capacity_) Reserve(size, false);
    size_ = size;
    planes_ = planes;
    may_be_poison = false;
  }
  void Assign(const Cell& cell, int planes) {
    Reset(1, planes);
    Set(0, cell);
  }
  void Assign(const Data& other);
  /// `size` is a multiple of the present one.
  void SpreadTo(int size) {
    if (size != size_) Grow(size);
  }

  Cell Get(int lane) const {
    Cell cell{};
    for (int k = 0; k < planes_; ++k) cell[k] = plane(k)[lane];
    return cell;
  }
  void Set(int lane, const Cell& cell) {
    for (int k = 0; k < planes_; ++k) plane(k)[lane] = cell[k];
    may_be_poison |= IsPoison(cell[0]);
  }
  /// For one of `width` lanes.
  Cell At(int64_t lane, int64_t width) const { return Get(static_cast<int>(lane * size_ / width)); }

  /// Unset only if no lane holds poison.
  bool may_be_poison = false;

 private:
  void Reserve(int capacity, bool keep);
  void Grow(int size);

  Words words_;
  int capacity_ = 0;
  int size_ = 0;
  int planes_ = 1;
};

}  // namespace tircheck::interpreter
