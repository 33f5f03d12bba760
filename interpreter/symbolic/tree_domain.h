// A cell holds a hash of the tree of operations that made its value. Equal cells have equal bits on every input.
#pragma once

#include "interpreter/symbolic/symbolic_domain.h"

namespace tircheck::interpreter {

class TreeDomain final : public SymbolicDomain {
 public:
  explicit TreeDomain(uint64_t seed) : SymbolicDomain(1, seed) {}

 private:
  void Combine(const Operation& op, Data& a, const Data* b, const Data* c) override;
};

}  // namespace tircheck::interpreter
