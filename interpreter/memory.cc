#include "interpreter/memory.h"

#include "interpreter/fault.h"

namespace tircheck::interpreter {
namespace {

/// Numbers are reused only after this many allocations, so that a dangling pointer is nearly always seen.
constexpr size_t kNumbers = size_t{1} << 15;
constexpr int64_t kMaxDigestCells = 1 << 16;

}  // namespace

Word Memory::Add(std::unique_ptr<Allocation> allocation) {
  if (++live_ >= kNumbers - 1) throw LimitReached("it keeps more allocations alive than the limit of 32,000");
  while (next_number_ == 0 || (next_number_ < table_.size() && table_[next_number_]))
    next_number_ = (next_number_ + 1) % kNumbers;
  const size_t number = std::exchange(next_number_, (next_number_ + 1) % kNumbers);
  if (number >= table_.size()) table_.resize(number + 1);
  const Word pointer =
      StartOf(static_cast<Word>(number << kOffsetBits)) + allocation->origin() * allocation->type().element_bytes();
  allocation->serial = next_serial_++;
  if (allocation->kind != Allocation::Kind::kWorkspace && allocation->kind != Allocation::Kind::kString)
    scoped_.push_back(pointer);
  table_[number] = std::move(allocation);
  return pointer;
}

std::unique_ptr<Allocation> Memory::Take(Word pointer) {
  --live_;
  freed_cells_ += Find(pointer)->resident_cells();
  return std::move(table_[static_cast<uint64_t>(pointer) >> kOffsetBits]);
}

void Memory::Replace(Word pointer, std::unique_ptr<Allocation> allocation) {
  freed_cells_ += Find(pointer)->resident_cells();
  allocation->serial = Find(pointer)->serial;
  allocation->watchers = Find(pointer)->watchers;
  table_[static_cast<uint64_t>(pointer) >> kOffsetBits] = std::move(allocation);
}

std::vector<Word> Memory::Pointers() const {
  std::vector<Word> pointers;
  for (size_t number = 0; number < table_.size(); ++number) {
    if (table_[number]) pointers.push_back(StartOf(static_cast<Word>(number << kOffsetBits)));
  }
  return pointers;
}

void Memory::CloseScope(size_t scope) {
  for (; scoped_.size() > scope; scoped_.pop_back()) Take(scoped_.back());
}

uint64_t Memory::Digest() const {
  uint64_t digest = 1;
  int64_t cells = 0;
  for (const auto& allocation : table_) {
    if (!allocation || !allocation->was_written) continue;
    cells += allocation->resident_cells();
    if (cells > kMaxDigestCells || allocation->punning) return 0;
    for (const int64_t page : allocation->Pages()) {
      const int64_t count =
          std::min(Allocation::kPageCells, allocation->total_cells() - (page << Allocation::kPageShift));
      const Word* words = allocation->Page(page);
      for (int64_t i = 0; i < count; ++i) digest = Mix(digest, words[i]);
    }
  }
  return digest;
}

void Memory::Clear() { *this = {}; }

}  // namespace tircheck::interpreter
