#include "interpreter/data.h"

#include <algorithm>

namespace tircheck::interpreter {
namespace {

TIRCHECK_COPY_LOOP void Repeat(const Word* source, int count, Word* target, int times) {
  // Backwards, so that it works in place.
  for (ptrdiff_t i = count - 1; i >= 0; --i) {
    const Word word = source[i];
    Word* run = target + i * times;
    int j = 0;
    for (const Quad quad{word, word, word, word}; j + 4 <= times; j += 4)
      __builtin_memcpy(run + j, &quad, sizeof(quad));
    for (; j < times; ++j) run[j] = word;
  }
}

}  // namespace

void Spread(const Word* source, int from, Word* target, int to) {
  if (from != to) return Repeat(source, from, target, to / from);
  if (source != target) std::copy_n(source, from, target);
}

void Data::Reserve(int capacity, bool keep) {
  capacity = std::max(capacity, 2 * capacity_);
  Words words(int64_t{capacity} * kMaxPlanes);
  for (int k = 0; keep && k < planes_; ++k)
    std::copy_n(plane(k), size_, words.get() + static_cast<ptrdiff_t>(k) * capacity);
  words_ = std::move(words);
  capacity_ = capacity;
}

void Data::Assign(const Data& other) {
  Reset(other.size_, other.planes_);
  for (int k = 0; k < planes_; ++k) std::copy_n(other.plane(k), size_, plane(k));
  may_be_poison = other.may_be_poison;
}

void Data::Grow(int size) {
  if (size > capacity_) Reserve(size, true);
  for (int k = 0; k < planes_; ++k) Spread(plane(k), size_, plane(k), size);
  size_ = size;
}

}  // namespace tircheck::interpreter
