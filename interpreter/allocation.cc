#include "interpreter/allocation.h"

#include <algorithm>

#include "interpreter/fault.h"
#include "interpreter/punning.h"

namespace tircheck::interpreter {
namespace {

constexpr int64_t kUnboundedCells = int64_t{1} << 38;
/// A block this small is filled at once, as is one of which an eighth has been touched. That spares later accesses the
/// test.
constexpr int64_t kSmallCells = 8192;
constexpr size_t kTranslations = 256;
constexpr int64_t kMaxResidentCells = int64_t{1} << 28;
constexpr int64_t kMaxFilledWords = int64_t{1} << 29;

/// In all the allocations of this thread, and so of one pair.
thread_local int64_t filled_words = 0;

/// Copies between a packed array and the cells at `offsets`, in runs of consecutive cells.
template <bool kGathers, typename Packed, typename Cells>
[[gnu::always_inline]] inline void CopyRuns(Packed* __restrict packed, Cells* __restrict cells, const Word* offsets,
                                            int size, int run) {
  const auto copy = [&](auto length, int lane, Word cell) {
#pragma GCC unroll 4
    for (int j = 0; j < decltype(length)::value; j += 4) {
      using Unit = std::conditional_t<decltype(length)::value >= 4, Quad, Word>;
      Unit unit;
      __builtin_memcpy(&unit, kGathers ? cells + cell + j : packed + lane + j, sizeof(unit));
      if constexpr (kGathers) {
        __builtin_memcpy(packed + lane + j, &unit, sizeof(unit));
      } else {
        __builtin_memcpy(cells + cell + j, &unit, sizeof(unit));
      }
    }
  };
  constexpr std::integral_constant<int, 16> kSixteen;
  constexpr std::integral_constant<int, 4> kFour;
  constexpr std::integral_constant<int, 1> kOne;
  if (run % 16 == 0) {
    for (int i = 0; i < size; i += 16) copy(kSixteen, i, offsets[i]);
  } else if (run >= 4) {
    // The last four of a run may overlap the four before them.
    for (int i = 0; i < size; i += run) {
      for (int j = 0; j + 4 < run; j += 4) copy(kFour, i + j, offsets[i] + j);
      copy(kFour, i + run - 4, offsets[i] + run - 4);
    }
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < size; ++i) copy(kOne, i, offsets[i]);
  }
}

TIRCHECK_COPY_LOOP void GatherWords(const Word* from, const Word* offsets, int size, int run, Word* to) {
  CopyRuns<true>(to, from, offsets, size, run);
}

TIRCHECK_COPY_LOOP void ScatterWords(const Word* from, const Word* offsets, int size, int run, Word* to) {
  CopyRuns<false>(from, to, offsets, size, run);
}

uint64_t HashOf(const Index& cells) { return Mix(cells.pattern.id(), cells.base); }

TIRCHECK_LANE_LOOP bool HoldsPoison(const Word* words, int size) {
  Word found = 0;
  for (int i = 0; i < size; ++i) found |= IsPoison(words[i]) ? 1 : 0;
  return found != 0;
}

/// The offset of each of `size` lanes.
const Word* OffsetsOf(const Index& index, int size, std::vector<Word>& scratch) {
  if (index.pattern && index.size() == size) return index.pattern->offsets();
  scratch.resize(size);
  Index{0, index.pattern}.CopyTo(scratch.data(), size);
  return scratch.data();
}

}  // namespace

Allocation::Allocation(Kind kind, std::string name, ir::Type type, int64_t bytes, int copies, int planes)
    : kind(kind), name(std::move(name)), planes_(planes), copies_(copies), bytes_(bytes) {
  Lay(type);
}

Allocation::Allocation(const Storage& storage, int planes)
    : Allocation(Kind::kParameter, storage.name, storage.type,
                 (storage.is_unbounded ? kUnboundedCells : storage.cells) * storage.type.element_bytes(), 1, planes) {
  storage_ = &storage;
  origin_ = storage.is_unbounded ? kUnboundedCells / 2 : 0;
  may_hold_poison_ = false;
}

Allocation::~Allocation() { filled_words -= filled_words_; }

int64_t Allocation::FilledWords() { return filled_words; }

void Allocation::Lay(ir::Type type) {
  type_ = type;
  cell_shift_ = std::countr_zero(static_cast<unsigned>(type.element_bytes()));
  const int64_t stride = (bytes_ + type.element_bytes() - 1) >> cell_shift_;
  total_cells_ = stride * copies_;
  if (copies_ > 1)
    ApplyToLanes(Operation::Binary(ir::ExprKind::kMul, ir::Type::Int(64)), Iota(1, copies_), {stride}, copy_start_);
}

bool Allocation::Retype(ir::Type type) {
  if (storage_ || capacity_ > 0 || punning) return false;
  Lay(type);
  return true;
}

void Allocation::Reserve(int64_t capacity) {
  if (capacity > kMaxResidentCells)
    throw LimitReached("it touches more memory than the limit of 2^28 cells in one buffer");
  for (int k = 0; k < planes_; ++k) {
    Words words(capacity);
    std::copy_n(words_[k].get(), capacity_, words.get());
    words_[k] = std::move(words);
  }
  capacity_ = capacity;
}

void Allocation::Fill(int64_t cell, int64_t count, int64_t position) {
  filled_words_ += count * planes_;
  if ((filled_words += count * planes_) > kMaxFilledWords)
    throw LimitReached("its buffers take more memory than the limit of 4 GiB");
  const int64_t given = storage_ && blank_ != kUndef ? std::min(count, total_cells_ - cell) : 0;
  if (given > 0) storage_->fill(cell - origin_, given, &words_[0][position]);
  std::fill_n(&words_[0][position] + given, count - given, blank_);
  for (int k = 1; k < planes_; ++k) std::fill_n(&words_[k][position], count, 0);
}

int64_t Allocation::Touch(int64_t page) {
  if (total_cells_ > kMaxFlatCells) {
    const auto [entry, is_new] = page_table_.try_emplace(page, resident_cells());
    if (is_new) {
      if (resident_cells() == capacity_) Reserve(std::max(2 * capacity_, kPageCells));
      Fill(page << kPageShift, kPageCells, entry->second);
      ++filled_pages_;
    }
    return entry->second;
  }
  if (capacity_ == 0) {
    is_filled_.resize((total_cells_ + kPageCells - 1) >> kPageShift);
    Reserve(std::ssize(is_filled_) << kPageShift);
  }
  if (total_cells_ <= kSmallCells || 8 * filled_pages_ > std::ssize(is_filled_)) FillAll();
  if (std::exchange(is_filled_[page], 1) == 0) {
    Fill(page << kPageShift, kPageCells, page << kPageShift);
    ++filled_pages_;
  }
  return page << kPageShift;
}

void Allocation::FillAll() {
  for (auto start = is_filled_.begin();
       !is_full_ && (start = std::find(start, is_filled_.end(), 0)) != is_filled_.end();) {
    const auto stop = std::find(start, is_filled_.end(), 1);
    const int64_t cell = (start - is_filled_.begin()) << kPageShift;
    Fill(cell, std::min((stop - start) << kPageShift, total_cells_ - cell), cell);
    std::fill(start, stop, 1);
  }
  filled_pages_ = std::ssize(is_filled_);
  is_full_ = true;
}

const Index& Allocation::Locate(const Index& cells) {
  if (is_full_) return cells;
  const int64_t first = cells.base >> kPageShift;
  const int64_t last = cells.greatest() >> kPageShift;
  if (total_cells_ <= kMaxFlatCells) {
    if (std::ranges::find(clean_, HashOf(cells)) != clean_.end()) return cells;
    const bool by_range = last - first < cells.size();
    for (int64_t i = 0; i < (by_range ? last - first + 1 : cells.size()) && !is_full_; ++i) {
      const int64_t page = by_range ? first + i : (cells.base + cells.pattern->offsets()[i]) >> kPageShift;
      if (capacity_ == 0 || is_filled_[page] == 0) Touch(page);
    }
    return cells;
  }
  translated_.resize(kTranslations);
  auto& [key, translation] = translated_[HashOf(cells) % kTranslations];
  if (key == HashOf(cells)) return translation;
  std::vector<Word> positions(cells.size());
  cells.CopyTo(positions.data(), cells.size());
  for (int64_t page = -1, start = 0; Word& position : positions) {
    if (position >> kPageShift != page) start = Touch(page = position >> kPageShift);
    position = start + (position & (kPageCells - 1));
  }
  key = HashOf(cells);
  return translation = FromWords(positions.data(), cells.size());
}

bool Allocation::MayHavePoison(const Index& cells, const Data& values) {
  if (!may_hold_poison_ || std::ranges::find(clean_, HashOf(cells)) != clean_.end()) return false;
  // A tile that has been filled is soon known to be clean, and one that never is costs at most half as much again.
  if ((searched_ += values.size()) >= 2 * total_cells_ && is_full_) {
    searched_ = 0;
    may_hold_poison_ = HoldsPoison(words_[0].get(), static_cast<int>(total_cells_));
  }
  return may_hold_poison_ && HoldsPoison(values.plane(), values.size());
}

void Allocation::Gather(const Index& cells, Data& values) {
  const Index& at = Locate(cells);
  values.Reset(at.size(), planes_);
  for (int k = 0; k < planes_; ++k) {
    if (at.pattern) {
      GatherWords(&words_[k][at.base], at.pattern->offsets(), at.size(), at.pattern->run(), values.plane(k));
    } else {
      values.plane(k)[0] = words_[k][at.base];
    }
  }
  values.may_be_poison = MayHavePoison(cells, values);
}

void Allocation::Store(const Index& cells, const Index& mask, Data& values) {
  const Index& at = Locate(cells);
  was_written = true;
  const int size = std::max({at.size(), mask.size(), values.size()});
  if (values.may_be_poison) {
    may_hold_poison_ = true;
    clean_ = {};
  } else if (may_hold_poison_ && cells.pattern) {
    const uint64_t key = HashOf(cells);
    clean_[key % clean_.size()] = key;
  }
  if (size == 1) {
    for (int k = 0; k < planes_; ++k) words_[k][at.base] = values.plane(k)[0];
    return;
  }
  values.SpreadTo(size);
  static thread_local std::array<std::vector<Word>, 2> scratch;
  const Word* offsets = OffsetsOf(at, size, scratch[0]);
  const Word* active = mask.pattern ? OffsetsOf(mask, size, scratch[1]) : nullptr;
  for (int k = 0; k < planes_; ++k) {
    Word* target = &words_[k][at.base];
    const Word* source = values.plane(k);
    if (!active) ScatterWords(source, offsets, size, at.size() == size ? at.pattern->run() : 1, target);
    Word discarded = 0;
    for (int i = 0; active && i < size; ++i) *(active[i] != 0 ? target + offsets[i] : &discarded) = source[i];
  }
}

void Allocation::Store(const Index& cells, const Index& mask, Data& values, std::vector<uint8_t>& changes) {
  const Index& at = Locate(cells);
  const int size = std::max({at.size(), mask.size(), values.size()});
  values.SpreadTo(size);
  changes.resize(size);
  static thread_local std::array<std::vector<Word>, 2> scratch;
  const Word* offsets = OffsetsOf(at, size, scratch[0]);
  const Word* active = mask.pattern ? OffsetsOf(mask, size, scratch[1]) : nullptr;
  Word* target = &words_[0][at.base];
  const Word* source = values.plane();
  uint8_t* changed = changes.data();
  for (int i = 0; i < size; ++i) {
    if (!active || active[i] != 0) changed[i] = std::exchange(target[offsets[i]], source[i]) != source[i] ? 1 : 0;
  }
  Store(cells, mask, values);
}

void Allocation::Set(int64_t cell, const Cell& value) {
  const int64_t position = PositionOf(cell);
  for (int k = 0; k < planes_; ++k) words_[k][position] = value[k];
  was_written = true;
  may_hold_poison_ |= IsPoison(value[0]);
  if (IsPoison(value[0])) clean_ = {};
}

void Allocation::KeepOnly(const std::vector<int64_t>& cells) {
  blank_ = kUndef;
  was_written = may_hold_poison_ = true;
  clean_ = {};
  auto kept = cells.begin();
  for (const int64_t page : Pages()) {
    const int64_t position = Touch(page);
    for (int64_t i = 0, cell = page << kPageShift; i < kPageCells && cell < total_cells_; ++i, ++cell) {
      kept != cells.end() && *kept == cell ? void(++kept) : void(words_[0][position + i] = kUndef);
    }
  }
}

std::vector<int64_t> Allocation::Pages() const {
  std::vector<int64_t> pages;
  for (const auto& [page, position] : page_table_) pages.push_back(page);
  std::ranges::sort(pages);
  for (int64_t page = 0; page < std::ssize(is_filled_); ++page) {
    if (is_filled_[page] != 0) pages.push_back(page);
  }
  return pages;
}

const Word* Allocation::Page(int64_t page) {
  const int64_t position = Touch(page);
  return &words_[0][position];
}

}  // namespace tircheck::interpreter
