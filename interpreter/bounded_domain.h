// Concrete values, each with a running bound on its distance from what exact arithmetic would give.
//
// The bound is zero while operations are exact, and infinite once rounding could have decided a comparison or a
// `floor`. Each value also records the types in which it was rounded.
#pragma once

#include "interpreter/accuracy.h"
#include "interpreter/domain.h"

namespace tircheck::interpreter {

enum class FloatMode : uint8_t {
  /// Programs may reorder and fuse as over the reals.
  kReal,
  /// IEEE's bits. The only doubt is which operand `min` and `max` give for a NaN or two zeros.
  kExact,
};

enum class Agreement : uint8_t { kSame, kInconclusive, kDifferent };

class BoundedDomain : public Domain {
 public:
  explicit BoundedDomain(FloatMode mode, Accuracy accuracy = {}) : Domain(3), mode_(mode), accuracy_(accuracy) {}

  Cell Literal(ir::Type type, double value) const override;
  bool Apply(const Operation& op, Data& a, const Data* b, const Data* c) override;
  bool IsDoubtful(const Cell& cell) const override;
  void Doubt(Cell& cell) const override;
  void Reorder(Cell& cell) const override {
    if (mode_ == FloatMode::kExact) Doubt(cell);
  }

  /// Whether `after` may stand for `before`, given the bounds of both.
  Agreement Compare(ir::Type type, const Cell& before, const Cell& after) const;

 private:
  FloatMode mode_;
  Accuracy accuracy_;
  Data first_operand_;
};

/// Whether two concrete values are the same: any NaN equals any other, and over the reals the two zeros are equal.
/// `undef` in `before` accepts anything.
bool SameValue(FloatMode mode, ir::Type type, Word before, Word after);

}  // namespace tircheck::interpreter
