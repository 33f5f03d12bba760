// A cell holds its formula's value at a random point modulo a prime. Equal cells are the same formula over the reals,
// or over the integers, however their sums, products, minima and maxima are ordered.
//
// A second word says in which types a float was rounded, and how large an integer can be.
#pragma once

#include <array>
#include <vector>

#include "interpreter/symbolic/prime_field.h"
#include "interpreter/symbolic/symbolic_domain.h"

namespace tircheck::interpreter {

class FieldDomain final : public SymbolicDomain {
 public:
  /// An overflow is no risk if it needs an integer input larger than `largest_input`.
  FieldDomain(uint64_t seed, int64_t largest_input);

  /// Whether `after` is the same formula, and was rounded in no narrower type.
  bool Refines(ir::Type type, const Cell& before, const Cell& after);
  /// Whether it has met what the reals describe poorly: a division, a library function, an infinity or the bits of a
  /// float. The sign of a zero, or a NaN that cancels, may then matter.
  bool is_delicate() const { return is_delicate_; }

 private:
  void Combine(const Operation& op, Data& a, const Data* b, const Data* c) override;
  /// Returns false for an operation that has no algebra.
  bool Calculate(const Operation& op, Data& a, const Data* b, const Data* c);
  void Divide(Data& a, const Data& b);
  void Extremum(const Operation& op, Data& a, const Data& b);
  void Record(const Operation& op, Data& a, const Data* b, const Data* c);
  bool Fits(const Data& values, ir::Type type, ir::Type narrower) const;

  uint64_t Element(ir::Type type, Word word) {
    return IsSymbol(word) ? field_.Reduce(word & kSymbolBits) : word == 0 ? 0 : Constant(type, word);
  }
  uint64_t Constant(ir::Type type, Word word);
  double Magnitude(ir::Type type, Word word, Word record) const;

  PrimeField field_;
  int64_t largest_input_;
  bool is_delicate_ = false;
  /// Some recent floats, and their elements.
  std::array<std::pair<Word, uint64_t>, 64> constants_ = {};
  std::array<std::vector<Word>, 2> operands_;
};

}  // namespace tircheck::interpreter
