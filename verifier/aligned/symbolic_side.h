// One side of an aligned proof: turns its expressions into pure ones over symbols that both sides share.
//
// Addresses are bytes from a symbolic pointer, in unbounded integers. A matched buffer is addressed as the interpreter
// does it, from its source's strides, and never by the index conversion that a pass would use.
#pragma once

#include <functional>
#include <vector>

#include "ir/module.h"
#include "ir/scope.h"

namespace tircheck::verifier {

/// The proof cannot go on. That says nothing about the pair.
struct NoProof {};

struct SymbolicView {
  ir::Expr pointer;
  /// In elements.
  ir::Expr offset;
  std::vector<ir::Expr> strides;
  /// The allocation's first byte and its size, if they are known.
  ir::Expr base = nullptr;
  ir::Expr bytes = nullptr;
  /// Nothing in the function can change its contents.
  bool is_frozen = false;
  /// The same on both sides for buffers that were defined alike. Null for a match.
  ir::Expr identity = nullptr;
};

ir::Expr Unbounded(const ir::Expr& value);
ir::Expr Unbounded(int64_t value);

class SymbolicSide {
 public:
  /// `free_symbol` gives the symbol of a variable that nothing defines. `epoch` changes whenever memory may have.
  SymbolicSide(std::function<ir::Expr(const ir::VarNode&)> free_symbol, const int& epoch)
      : free_symbol_(std::move(free_symbol)), epoch_(epoch) {}

  struct Definition {
    /// An integer that cannot be poison.
    ir::Expr symbol = nullptr;
    /// Otherwise the name of an opaque value.
    std::string data = {};
    SymbolicView view = {};
  };
  ir::ScopedMap<const void*, Definition> definitions;

  const SymbolicView& ViewOf(const ir::Buffer& buffer) const { return definitions.Find(buffer.get())->view; }
  /// Whether it is integer arithmetic on loop variables, sizes and pointers alone.
  bool IsIndex(const ir::Expr& expr) const;

  // These throw NoProof for what cannot be expressed.

  /// One lane of a value. It is defined only if the original is defined and is not poison.
  ir::Expr Lower(const ir::Expr& expr, int lane = 0) const;
  /// The address of the element that holds one lane of an access.
  ir::Expr Address(const ir::Access& access, int index_lane) const;
  /// `offset + sum(index * stride)`.
  static ir::Expr Element(const SymbolicView& view, const std::vector<ir::Expr>& lowered_indices);
  /// The view that a buffer's own layout gives over a pointer.
  SymbolicView Lay(const ir::BufferNode& buffer, const ir::Expr& pointer) const;

 private:
  ir::Expr LowerCall(const ir::Expr& expr, int lane) const;
  std::vector<ir::Expr> LowerOperands(const ir::Expr& expr, int lane) const;

  std::function<ir::Expr(const ir::VarNode&)> free_symbol_;
  const int& epoch_;
};

}  // namespace tircheck::verifier
