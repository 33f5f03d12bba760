// The live allocations, and pointers into them.
//
// A pointer is an integer: an allocation's number above a biased byte offset. So pointer arithmetic, null tests and
// pointers stored in structs need no code of their own, and a stray offset cannot reach a neighbour.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "interpreter/allocation.h"

namespace tircheck::interpreter {

class Memory {
 public:
  static constexpr int kOffsetBits = 44;
  static constexpr int64_t kMaxBytes = int64_t{1} << (kOffsetBits - 2);

  /// Returns a pointer to its origin. It lives until the scope that is open ends, or, if it is a workspace, until Free.
  Word Add(std::unique_ptr<Allocation> allocation);
  /// Null if the pointer is null or dangles.
  Allocation* Find(Word pointer) const {
    const auto number = static_cast<uint64_t>(pointer) >> kOffsetBits;
    return number < table_.size() ? table_[number].get() : nullptr;
  }
  std::unique_ptr<Allocation> Take(Word pointer);
  /// Makes all pointers into a live allocation lead to another.
  void Replace(Word pointer, std::unique_ptr<Allocation> allocation);
  /// A pointer into each live allocation.
  std::vector<Word> Pointers() const;

  static Word StartOf(Word pointer) { return (pointer >> kOffsetBits << kOffsetBits) + (Word{1} << (kOffsetBits - 1)); }
  /// In bytes, from the allocation's first cell.
  static int64_t OffsetOf(Word pointer) { return pointer - StartOf(pointer); }

  size_t OpenScope() const { return scoped_.size(); }
  void CloseScope(size_t scope);

  /// The cells that were filled in what has been freed since the last call.
  int64_t TakeFreedCells() { return std::exchange(freed_cells_, 0); }
  /// The serial that the next allocation will get.
  int64_t next_serial() const { return next_serial_; }
  /// A hash of everything that is stored, or 0 if there is too much of it to hash often.
  uint64_t Digest() const;
  void Clear();

 private:
  std::vector<std::unique_ptr<Allocation>> table_;
  std::vector<Word> scoped_;
  int64_t next_serial_ = 1;
  size_t next_number_ = 1;
  size_t live_ = 0;
  int64_t freed_cells_ = 0;
};

}  // namespace tircheck::interpreter
