// A block of cells, filled a page at a time when first touched.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "interpreter/data.h"
#include "interpreter/index.h"
#include "interpreter/inputs.h"
#include "interpreter/touches.h"
#include "ir/threads.h"

namespace tircheck::interpreter {

class Punning;
struct Shadow;

class Allocation {
 public:
  static constexpr int kPageShift = 7;
  static constexpr int64_t kPageCells = int64_t{1} << kPageShift;
  /// Up to this many cells lie in one flat array. The pages of a larger block are kept in a table.
  static constexpr int64_t kMaxFlatCells = int64_t{1} << 24;

  enum class Kind : uint8_t { kParameter, kBuffer, kWorkspace, kDescriptor, kString };

  /// Uninitialised. Each of `copies` equal runs of lanes gets `bytes` of its own.
  Allocation(Kind kind, std::string name, ir::Type type, int64_t bytes, int copies, int planes);
  Allocation(const Storage& storage, int planes);
  ~Allocation();

  /// In all the allocations that this thread has now.
  static int64_t FilledWords();

  Kind kind;
  std::string name;
  /// Counts up from one allocation to the next.
  int64_t serial = 0;
  /// How many of the running loops need to hear of accesses to it.
  int watchers = 0;
  bool was_written = false;
  /// Set once it has been accessed with a size other than its cells'. Every access then goes through this.
  std::unique_ptr<Punning> punning;
  /// Whatever a kernel does not allocate itself is global to it.
  ir::Space space = ir::Space::kGlobal;
  /// Set while threads could race on it.
  std::shared_ptr<Shadow> shadow;
  /// Set while a window of a loop that stores to it is open.
  std::unique_ptr<Touches> touches;

  ir::Type type() const { return type_; }
  int planes() const { return planes_; }
  /// Of one copy.
  int64_t bytes() const { return bytes_; }
  int64_t cells() const { return bytes_ >> cell_shift_; }
  /// The cell at which pointers to it start: the middle of an unbounded one, and otherwise 0.
  int64_t origin() const { return origin_; }
  /// For each lane, the first cell of its copy.
  const Index& copy_start() const { return copy_start_; }
  int64_t total_cells() const { return total_cells_; }
  int64_t resident_cells() const { return filled_pages_ << kPageShift; }

  /// Untouched scratch memory takes the type of its first access. Returns whether it did.
  bool Retype(ir::Type type);

  // Cells count through all copies and are in bounds.

  void Load(const Index& cells, Data& values) {
    if (!is_full_ || cells.pattern) return Gather(cells, values);
    values.Reset(1, planes_);
    for (int k = 0; k < planes_; ++k) values.plane(k)[0] = words_[k][cells.base];
    values.may_be_poison = IsPoison(values.plane()[0]);
  }
  /// `cells` is confined to the mask. Where lanes share a cell, the last wins.
  void Store(const Index& cells, const Index& mask, Data& values);
  /// The same, and says for each lane whether it changed its cell.
  void Store(const Index& cells, const Index& mask, Data& values, std::vector<uint8_t>& changes);
  Cell Get(int64_t cell) {
    const int64_t position = PositionOf(cell);
    Cell value{};
    for (int k = 0; k < planes_; ++k) value[k] = words_[k][position];
    return value;
  }
  void Set(int64_t cell, const Cell& value);

  /// Makes every other cell `undef`. `cells` rise.
  void KeepOnly(const std::vector<int64_t>& cells);

  /// The numbers of the pages that have been touched, in order.
  std::vector<int64_t> Pages() const;
  /// The concrete values of a page.
  const Word* Page(int64_t page);

 private:
  void Lay(ir::Type type);
  /// The position in `words_` of a page's first cell.
  int64_t Touch(int64_t page);
  int64_t PositionOf(int64_t cell) { return is_full_ ? cell : Touch(cell >> kPageShift) + (cell & (kPageCells - 1)); }
  void Fill(int64_t cell, int64_t count, int64_t position);
  void Reserve(int64_t capacity);
  void FillAll();
  const Index& Locate(const Index& cells);
  bool MayHavePoison(const Index& cells, const Data& values);
  void Gather(const Index& cells, Data& values);

  const Storage* storage_ = nullptr;
  ir::Type type_;
  int cell_shift_ = 0;
  int planes_;
  int copies_ = 1;
  int64_t bytes_;
  int64_t origin_ = 0;
  int64_t total_cells_ = 0;
  Index copy_start_;
  bool is_full_ = false;
  /// What a cell holds that nothing has given a value.
  Word blank_ = kUninitialized;
  bool may_hold_poison_ = true;
  int64_t filled_pages_ = 0;
  int64_t filled_words_ = 0;
  int64_t capacity_ = 0;
  std::array<Words, kMaxPlanes> words_;
  /// Hashes of footprints that were lately stored whole, and so are resident and free of poison.
  std::array<uint64_t, 4> clean_ = {};
  std::vector<uint8_t> is_filled_;
  std::unordered_map<int64_t, int64_t> page_table_;
  /// Where the page table put some recent footprints, by their hashes.
  std::vector<std::pair<uint64_t, Index>> translated_;
  /// How many loaded cells have been searched for poison since the whole block was.
  int64_t searched_ = 0;
};

}  // namespace tircheck::interpreter
