// Bit operations on integers, in two's complement of any width. OR and XOR follow from AND.
#include <algorithm>
#include <bit>

#include "ir/error.h"
#include "smt/index_algebra.h"

namespace tircheck::smt {
namespace {

using enum ir::ExprKind;
using ir::Expr;

/// An AND is exact if the bits of one operand lie in a field of at most this many.
constexpr int kMostBits = 16;

}  // namespace

Polynomial IndexAlgebra::Masked(const Polynomial& value, int64_t mask) {
  if (mask < 0) return value - Masked(value, ~mask);
  if (mask >> 62 != 0) throw Unsupported("so wide a mask");
  Polynomial sum;
  for (auto bits = static_cast<uint64_t>(mask); bits != 0;) {
    const int first = std::countr_zero(bits);
    const int64_t run = int64_t{1} << std::countr_one(bits >> first);
    sum = sum + Divide(Divide(value, int64_t{1} << first).quotient, run).remainder * (int64_t{1} << first);
    bits ^= static_cast<uint64_t>(run - 1) << first;
  }
  return sum;
}

Polynomial IndexAlgebra::SomeAnd(const Polynomial& a, const Polynomial& b) {
  const auto [entry, is_new] = conjunctions_.try_emplace(std::minmax(a, b));
  if (!is_new) return entry->second;
  Polynomial both = entry->second = NewAtom(DependsOnIndex(a) || DependsOnIndex(b));
  const Expr either = ToExpr(a + b - both * 2);
  const auto is_xor = [](const Expr& x, const Expr& y, const Expr& z) {
    return AllOf(
        {ir::Binary(kEQ, ir::Binary(kBitwiseXor, x, y), z), ir::Binary(kEQ, ir::Binary(kBitwiseXor, y, x), z)});
  };
  Assume(AllOf({is_xor(ToExpr(a), ToExpr(b), either), is_xor(either, ToExpr(b), ToExpr(a)),
                is_xor(either, ToExpr(a), ToExpr(b))}));
  Assume(Implies(AllOf({Compare(kGE, a, 0), Compare(kGE, b, 0)}),
                 AllOf({Compare(kGE, both, 0), Compare(kLE, both, a), Compare(kLE, both, b)})));
  return both;
}

Polynomial IndexAlgebra::FieldAnd(const Polynomial& a, const Polynomial& b, int64_t block) {
  const auto bits_of = [&](const Polynomial& value) {
    std::vector<Polynomial> bits;
    Polynomial sum;
    for (int64_t weight = 1; weight < block; weight *= 2) {
      const Polynomial& bit = bits.emplace_back(NewAtom(true));
      Assume(ir::Binary(kOr, Compare(kEQ, bit, 0), Compare(kEQ, bit, 1)));
      sum = sum + bit * weight;
    }
    Assume(Compare(kEQ, sum, value));
    return bits;
  };
  const std::vector<Polynomial> x = bits_of(a);
  const std::vector<Polynomial> y = bits_of(b);
  Polynomial sum;
  for (size_t k = 0; k < x.size(); ++k) sum = sum + Choose(Compare(kEQ, x[k], 1), y[k], 0) * (int64_t{1} << k);
  Polynomial both = SomeAnd(a, b);
  Assume(AllOf({Compare(kEQ, both, sum), Compare(kLT, a + b - both, block)}));
  return both;
}

Polynomial IndexAlgebra::BitwiseAnd(const Expr& expr, const Polynomial& a, const Polynomial& b) {
  if (const auto mask = b.AsConstant()) return Masked(a, *mask);
  if (const auto mask = a.AsConstant()) return Masked(b, *mask);
  const auto width_of = [&](const Expr& operand) {
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(spans_.Of(operand).high.AsConstant().value_or(-1))));
  };
  const int a_width = width_of(expr->operands[0]);
  const int b_width = width_of(expr->operands[1]);
  const Polynomial& narrow = a_width < b_width ? a : b;
  const Polynomial& wide = a_width < b_width ? b : a;
  const int end = std::min(a_width, b_width);
  int start = end;
  for (const auto& [monomial, coefficient] : narrow.terms())
    start = std::min(start, std::countr_zero(static_cast<uint64_t>(coefficient)));
  if (end > 62 || end - start > kMostBits) return SomeAnd(a, b);
  const int64_t unit = int64_t{1} << start;
  const int64_t block = int64_t{1} << (end - start);
  const Division field = Divide(Divide(narrow, unit).quotient, block);
  const Division rest = Divide(Divide(wide, unit).quotient, block);
  const Polynomial low = FieldAnd(field.remainder, rest.remainder, block);
  // The width is a guess, so the bits above the field count too.
  const Polynomial high = SomeAnd(field.quotient, rest.quotient);
  Assume(Implies(Compare(kEQ, field.quotient, 0), Compare(kEQ, high, 0)));
  return (high * block + low) * unit;
}

}  // namespace tircheck::smt
