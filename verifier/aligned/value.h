// What an aligned proof knows of a value, and of a block of memory.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "ir/threads.h"
#include "smt/terms/terms.h"

namespace tircheck::verifier::aligned {

using smt::Polynomial;

/// The proof cannot go on. That says nothing about the pair.
struct NoProof {
  const char* obstacle;
};

struct Memory;

/// In rising order, the atoms of which any makes a value poison by being poison. Arithmetic alone would lose them:
/// `x + u - u` is not `x`.
using Taint = std::vector<int>;

Taint Union(const Taint& a, const Taint& b);

/// Memory holds a float as its bits, so that retyped storage is seen through.
constexpr ir::Type StoredAs(ir::Type type) {
  return !type.is_float() ? type.element() : type.bits == 64 ? ir::Type::Int(64) : ir::Type::UInt(type.bits);
}

struct Value {
  /// An integer, a condition, the bits of a float, or how many bytes into `memory` a pointer points.
  Polynomial number = 0;
  Taint taint = {};
  /// Null unless it is a pointer that is not null.
  Memory* memory = nullptr;
};

/// The parameters' belong to both sides, and all others to one.
struct Memory {
  enum class Kind : uint8_t { kParameter, kScratch, kDescriptor, kString };
  Kind kind;
  /// Of a string.
  std::string text = {};
  /// Its size, which is right if `has_cells` holds. Empty if it has no bounds.
  std::optional<Polynomial> bytes = {};
  Polynomial has_cells = 1;
  bool is_alive = true;

  // A parameter.

  size_t slot = 0;
  bool holds_integers = false;
  bool was_stored = false;
  /// Two loads from it were taken to be equal though there are stores between them.
  bool must_be_constant = false;

  // Scratch memory.

  /// Null for a workspace.
  ir::Buffer buffer = nullptr;
  /// In bytes, of each axis but the last.
  std::vector<Polynomial> strides = {};
  /// For matrix fragments, once something has named them.
  std::string fragment_layout = {};
  std::optional<std::array<int, 3>> fragment_shape = {};
  /// Empty outside a kernel.
  std::optional<ir::Space> space = {};
  /// The loops round it, the call that made it, and the branches and loops that were open.
  size_t depth = 0;
  int call = 0;
  int nesting = 0;
  bool is_per_virtual_thread = false;

  // A descriptor: a DLTensor, a shape, or packed arguments.

  struct Cell {
    Value value;
    /// The stretch of straight code in which it was set, after which it is unknown. 0 if the caller set it.
    int stretch = 0;
  };
  std::map<int64_t, Cell> cells = {};
  bool is_callers = false;
};

}  // namespace tircheck::verifier::aligned
