#include "interpreter/allocation.h"

#include <algorithm>

#include "interpreter/fault.h"
#include "interpreter/punning.h"

namespace tircheck::interpreter {
namespace {

constexpr int64_t kUnboundedCells = int64_t{1} << 38;
/// A block this small is filled at once, which spares every later access the test.
constexpr int64_t kSmallCells = 8192;
constexpr int64_t kMaxResidentCells = int64_t{1} << 28;

TIRCHECK_LANE_LOOP void GatherWords(const Word* __restrict from, const Word* offsets, int size, int run, Word* __restrict to) {
  if (run < 4) {
    for (int i = 0; i < size; ++i) to[i] = from[offsets[i]];
    return;
  }
  for (int i = 0; i < size; i += run) {
    const Word* source = from + offsets[i];
    int j = 0;
    for (; j + 4 <= run; j += 4) __builtin_memcpy(to + i + j, source + j, 4 * sizeof(Word));
    for (; j < run; ++j) to[i + j] = source[j];
  }
}

TIRCHECK_LANE_LOOP void ScatterWords(const Word* __restrict from, const Word* offsets, int size, int run, Word* __restrict to) {
  if (run < 4) {
    for (int i = 0; i < size; ++i) to[offsets[i]] = from[i];
    return;
  }
  for (int i = 0; i < size; i += run) {
    Word* target = to + offsets[i];
    int j = 0;
    for (; j + 4 <= run; j += 4) __builtin_memcpy(target + j, from + i + j, 4 * sizeof(Word));
    for (; j < run; ++j) target[j] = from[i + j];
  }
}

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

Allocation::~Allocation() = default;

void Allocation::Lay(ir::Type type) {
  type_ = type;
  cell_shift_ = std::countr_zero(static_cast<unsigned>(type.element_bytes()));
  const int64_t stride = (bytes_ + type.element_bytes() - 1) >> cell_shift_;
  total_cells_ = stride * copies_;
  if (copies_ > 1) ApplyToLanes(Operation::Binary(ir::ExprKind::kMul, ir::Type::Int(64)), Iota(1, copies_), {stride}, copy_start_);
}

bool Allocation::Retype(ir::Type type) {
  if (storage_ || capacity_ > 0 || punning) return false;
  Lay(type);
  return true;
}

void Allocation::Reserve(int64_t capacity) {
  if (capacity > kMaxResidentCells) throw LimitReached("it touches more memory than the limit of 2^28 cells in one buffer");
  for (int k = 0; k < planes_; ++k) {
    auto words = std::make_unique_for_overwrite<Word[]>(capacity);  // NOLINT(modernize-avoid-c-arrays)
    std::copy_n(words_[k].get(), capacity_, words.get());
    words_[k] = std::move(words);
  }
  capacity_ = capacity;
}

void Allocation::Fill(int64_t cell, int64_t count, int64_t position) {
  const int64_t given = storage_ ? std::min(count, total_cells_ - cell) : 0;
  if (given > 0) storage_->fill(cell - origin_, given, &words_[0][position]);
  std::fill_n(&words_[0][position] + given, count - given, kUninitialized);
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
  const int64_t pages = (total_cells_ + kPageCells - 1) >> kPageShift;
  if (capacity_ == 0) {
    Reserve(pages << kPageShift);
    is_full_ = total_cells_ <= kSmallCells;
    if (is_full_) {
      Fill(0, storage_ ? capacity_ : total_cells_, 0);
      filled_pages_ = pages;
    } else {
      is_filled_.resize(pages);
    }
  }
  if (!is_full_ && std::exchange(is_filled_[page], 1) == 0) {
    Fill(page << kPageShift, kPageCells, page << kPageShift);
    is_full_ = ++filled_pages_ == pages;
  }
  return page << kPageShift;
}

const Index& Allocation::Locate(const Index& cells) {
  if (is_full_) return cells;
  const int64_t first = cells.base >> kPageShift;
  const int64_t last = cells.greatest() >> kPageShift;
  if (total_cells_ <= kMaxFlatCells) {
    const bool by_range = last - first < cells.size();
    for (int64_t i = 0; i < (by_range ? last - first + 1 : cells.size()) && !is_full_; ++i) {
      const int64_t page = by_range ? first + i : (cells.base + cells.pattern->offsets()[i]) >> kPageShift;
      if (capacity_ == 0 || is_filled_[page] == 0) Touch(page);
    }
    return cells;
  }
  std::vector<Word> positions(cells.size());
  cells.CopyTo(positions.data(), cells.size());
  for (int64_t page = -1, start = 0; Word& position : positions) {
    if (position >> kPageShift != page) start = Touch(page = position >> kPageShift);
    position = start + (position & (kPageCells - 1));
  }
  return translated_ = FromWords(positions.data(), cells.size());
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
  values.may_be_poison = may_hold_poison_ && HoldsPoison(values.plane(), values.size());
}

void Allocation::Store(const Index& cells, const Index& mask, Data& values) {
  const Index& at = Locate(cells);
  was_written = true;
  may_hold_poison_ |= values.may_be_poison;
  const int size = std::max({at.size(), mask.size(), values.size()});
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
    for (int i = 0; active && i < size; ++i) {
      if (active[i] != 0) target[offsets[i]] = source[i];
    }
  }
}

Cell Allocation::Get(int64_t cell) {
  const int64_t position = is_full_ ? cell : Touch(cell >> kPageShift) + (cell & (kPageCells - 1));
  Cell value{};
  for (int k = 0; k < planes_; ++k) value[k] = words_[k][position];
  return value;
}

void Allocation::Set(int64_t cell, const Cell& value) {
  const int64_t position = is_full_ ? cell : Touch(cell >> kPageShift) + (cell & (kPageCells - 1));
  for (int k = 0; k < planes_; ++k) words_[k][position] = value[k];
  was_written = true;
  may_hold_poison_ |= IsPoison(value[0]);
}

std::vector<int64_t> Allocation::Pages() const {
  std::vector<int64_t> pages;
  for (const auto& [page, position] : page_table_) pages.push_back(page);
  std::ranges::sort(pages);
  for (int64_t page = 0; page < (is_full_ ? filled_pages_ : std::ssize(is_filled_)); ++page) {
    if (is_full_ || is_filled_[page] != 0) pages.push_back(page);
  }
  return pages;
}

const Word* Allocation::Page(int64_t page) {
  const int64_t position = Touch(page);
  return &words_[0][position];
}

}  // namespace tircheck::interpreter
