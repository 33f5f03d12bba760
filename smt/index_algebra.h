// Decides facts about indices whose extents, strides and divisors are symbolic.
//
// Z3 is slow on products of unknowns, and does not mix integers with bits. So every value becomes a polynomial, whose
// atoms are variables, quotients, remainders, bits and choices, and each query comes with lemmas that let linear
// reasoning settle it. The lemmas hold over all integers: a poor choice of them can cost a proof, but not make one.
#pragma once

#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "smt/polynomial.h"
#include "smt/solver.h"
#include "smt/spans.h"

namespace tircheck::smt {

/// Each method throws Unsupported for what it cannot express, such as arithmetic that wraps.
class IndexAlgebra {
 public:
  using Bindings = std::unordered_map<ir::Var, Polynomial>;

  /// `spans` says how many bits the operands of bit operations are likely to have.
  IndexAlgebra(Spans& spans, std::chrono::steady_clock::time_point deadline) : spans_(spans) {
    solver_.deadline = deadline;
    solver_.resource_limit *= 5;
  }

  /// A new unknown between the two, both included. An index differs from one element to the next; a symbol does not.
  Polynomial NewSymbol(int64_t low, int64_t high);
  Polynomial NewIndex(const Polynomial& extent);

  /// The exact value of an integer expression, wherever it is defined.
  Polynomial Value(const ir::Expr& expr, const Bindings& bindings);
  ir::Expr Condition(const ir::Expr& expr, const Bindings& bindings);
  /// The conditions under which all that was translated since the last call is defined, and wraps nowhere.
  std::vector<ir::Expr> TakeObligations() { return std::exchange(obligations_, {}); }
  ir::Expr Compare(ir::ExprKind kind, const Polynomial& a, const Polynomial& b);

  void Assume(const ir::Expr& condition) { solver_.Assume(condition); }
  /// False also means that Z3 could not tell.
  bool Proves(const ir::Expr& condition);
  /// Values of the unknowns under which the condition may hold, and small ones if there are any.
  std::optional<std::vector<int64_t>> Solve(const ir::Expr& condition, const std::vector<Polynomial>& unknowns);

 private:
  class Lemmas;
  struct Division {
    Polynomial quotient;
    Polynomial remainder;
  };

  Polynomial NewAtom(bool is_index);
  bool DependsOnIndex(const Polynomial& value) const;
  ir::Expr ToExpr(const Polynomial& value);
  /// The variable that Z3 sees in place of a product. Only `AssumeProducts` ties the two together.
  int StandIn(const Monomial& product);
  void AssumeProducts();
  void Oblige(const ir::Expr& condition);
  Polynomial Fitting(ir::Type type, const Polynomial& value);
  /// Runs `translate` for a part that is evaluated only under `guard`.
  template <typename Translate>
  auto Guarded(const ir::Expr& guard, Translate translate);
  Polynomial Choose(const ir::Expr& condition, const Polynomial& a, const Polynomial& b);
  Division Divide(const Polynomial& a, const Polynomial& b);
  std::optional<Division> DivideDigits(const Polynomial& a, int64_t b);
  Polynomial Masked(const Polynomial& value, int64_t mask);
  /// Of it Z3 knows only its bounds, and that XOR undoes itself.
  Polynomial SomeAnd(const Polynomial& a, const Polynomial& b);
  /// Both operands must lie from 0 to below `block`, a power of two.
  Polynomial FieldAnd(const Polynomial& a, const Polynomial& b, int64_t block);
  Polynomial BitwiseAnd(const ir::Expr& expr, const Polynomial& a, const Polynomial& b);
  void AssumeLemmas();

  Spans& spans_;
  Solver solver_;
  std::vector<ir::Expr> atoms_;
  std::vector<bool> is_index_;
  std::set<int> positive_;
  std::map<std::pair<Polynomial, Polynomial>, Division> divisions_;
  /// The dividend, the divisor and the atom of each division that needed one.
  std::vector<std::array<Polynomial, 3>> quotients_;
  std::map<std::pair<Polynomial, Polynomial>, Polynomial> conjunctions_;
  std::vector<ir::Expr> guards_;
  std::vector<ir::Expr> obligations_;
  /// The products that Z3 has been told of.
  std::set<Monomial> products_;
  std::map<Monomial, int> stand_ins_;
  /// Values that are often at least zero, and ones that are always zero: what lemmas are made from.
  std::vector<Polynomial> slacks_;
  std::vector<Polynomial> zeros_;
};

ir::Expr AllOf(const std::vector<ir::Expr>& conditions);
ir::Expr Implies(const ir::Expr& a, const ir::Expr& b);

}  // namespace tircheck::smt
