// What the domains of symbols share: whatever depends on no input is computed as usual, and poison spreads as usual.
#pragma once

#include <vector>

#include "interpreter/domain.h"
#include "interpreter/symbolic/symbol.h"

namespace tircheck::interpreter {

class SymbolicDomain : public Domain {
 public:
  SymbolicDomain(int planes, uint64_t seed) : Domain(planes), seed_(seed) {}

  SymbolicDomain* AsSymbolic() final { return this; }
  bool Apply(const Operation& op, Data& a, const Data* b, const Data* c) final;

  /// After Apply: for each lane, a hash of the operation if some input may leave it undefined, and otherwise 0. Empty
  /// if that is 0 in every lane.
  const std::vector<uint64_t>& risks() const { return risks_; }

 protected:
  /// Overwrites `a` with the result in each lane that has a symbol and no poison, and with anything in the others.
  /// A Select, an And and an Or come here only for lanes that no constant decides.
  virtual void Combine(const Operation& op, Data& a, const Data* b, const Data* c) = 0;

  /// Stands for the operation and its types.
  uint64_t KeyOf(const Operation& op) const;
  /// The result as an unknown function of the operands. `a > b` is `b < a`, and `a + b` is `b + a`.
  void Hash(const Operation& op, Word* a, const Word* b, const Word* c, int count) const;
  /// Whether an operation on integers, with this second operand, may be undefined for some first one.
  static bool IsPartial(const Operation& op, Word b);

  uint64_t seed_;
  std::vector<uint64_t> risks_;

 private:
  bool ApplyToMixed(const Operation& op, Data& a, const Data* b, const Data* c);

  Data plain_;
  Data first_operand_;
};

}  // namespace tircheck::interpreter
