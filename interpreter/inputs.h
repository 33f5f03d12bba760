// What a function is called with.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "interpreter/word.h"

namespace tircheck::interpreter {

/// Memory that the caller owns. Its contents are asked for a page at a time, so it may be far larger than RAM.
struct Storage {
  std::string name;
  /// Of one cell: a lane of an element.
  ir::Type type;
  int64_t cells = 0;
  /// Behind a bare pointer, which may be indexed in both directions. `cells` is then ignored.
  bool is_unbounded = false;
  std::function<void(int64_t first, int64_t count, Word* words)> fill = {};

  Word At(int64_t cell) const {
    Word word = 0;
    fill(cell, 1, &word);
    return word;
  }
};

struct Argument {
  enum class Kind : uint8_t { kScalar, kPointer, kTensor };
  Kind kind = Kind::kScalar;
  /// Of the scalar, or of the tensor's elements.
  ir::Type type = {};
  Word value = 0;

  /// Its position in Inputs::storages. Arguments that alias share one.
  int storage = -1;
  /// The cell that the data pointer points at.
  int64_t first_cell = 0;
  // In elements. No strides means compact.
  std::vector<int64_t> shape = {};
  std::vector<int64_t> strides = {};
  int64_t elem_offset = 0;

  /// The indices of the element that holds a cell of the storage. Empty if none does.
  std::optional<std::vector<int64_t>> IndicesOf(int64_t cell) const;
  /// The first cell of the element at this position in row-major order.
  int64_t CellOf(int64_t position) const;
  int64_t elements() const;
  /// Its own, or the row-major ones.
  std::vector<int64_t> Strides() const;
};

/// How many elements lie between the start of a buffer's memory and the end of its last element. Saturates.
int64_t Span(const std::vector<int64_t>& shape, const std::vector<int64_t>& strides, int64_t elem_offset);

struct Inputs {
  std::vector<Argument> arguments = {};
  std::vector<Storage> storages = {};
  /// The values of variables that nothing defines, by name.
  std::vector<std::pair<std::string, Word>> free_vars = {};
  /// Decides what external functions do.
  uint64_t seed = 0;
};

}  // namespace tircheck::interpreter
