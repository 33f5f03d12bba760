// A value domain says what buffers hold and what operations do to it. The evaluator only moves cells about.
#pragma once

#include "interpreter/data.h"
#include "interpreter/operation.h"

namespace tircheck::interpreter {

class SymbolicDomain;

/// The concrete domain: a cell is its bits, or poison. The others extend it.
class Domain {
 public:
  explicit Domain(int planes = 1) : planes_(planes) {}
  virtual ~Domain() = default;

  /// How many words of a Cell it uses.
  int planes() const { return planes_; }

  /// Null if its cells hold values.
  virtual SymbolicDomain* AsSymbolic() { return nullptr; }

  virtual Cell Literal(ir::Type type, double value) const { return {FromNumber(type, value)}; }

  /// Overwrites `a` with the result. The operands have one size. Returns whether it marked any lane kFaulted.
  virtual bool Apply(const Operation& op, Data& a, const Data* b, const Data* c);

  /// Whether a program that computes the same function, but rounds otherwise, might hold another value here.
  virtual bool IsDoubtful(const Cell& /*cell*/) const { return false; }
  /// Marks a value as one that a doubtful choice led to.
  virtual void Doubt(Cell& /*cell*/) const {}
  /// Marks a float sum whose terms may be added in any order.
  virtual void Reorder(Cell& /*cell*/) const {}

 private:
  int planes_;
};

}  // namespace tircheck::interpreter
