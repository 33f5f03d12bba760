#include "smt/index_algebra.h"

#include <algorithm>

#include "ir/error.h"

namespace tircheck::smt {
namespace {

using enum ir::ExprKind;
using ir::Expr;

constexpr size_t kMostAtoms = 4000;

}  // namespace

Expr AllOf(const std::vector<Expr>& conditions) {
  Expr all;
  for (const Expr& condition : conditions) all = all ? ir::Binary(kAnd, all, condition) : condition;
  return all ? all : ir::IntImm(ir::Type::Bool(), 1);
}

Expr Implies(const Expr& a, const Expr& b) { return ir::Binary(kOr, ir::Not(a), b); }

Polynomial IndexAlgebra::NewAtom(bool is_index) {
  if (atoms_.size() == kMostAtoms) throw Unsupported("so many operations");
  atoms_.push_back(ir::NewVar("x", kUnbounded));
  is_index_.push_back(is_index);
  return Polynomial::Of({static_cast<int>(atoms_.size()) - 1});
}

bool IndexAlgebra::DependsOnIndex(const Polynomial& value) const {
  return std::ranges::any_of(value.terms(), [&](const auto& term) {
    return std::ranges::any_of(term.first, [&](int atom) { return is_index_[atom]; });
  });
}

int IndexAlgebra::StandIn(const Monomial& product) {
  const auto [entry, is_new] = stand_ins_.try_emplace(product, static_cast<int>(atoms_.size()));
  if (is_new) NewAtom(true);
  return entry->second;
}

void IndexAlgebra::AssumeProducts() {
  for (const Monomial& product : products_)
    Assume(ir::Binary(kEQ, atoms_[StandIn(product)], Polynomial::Of(product).ToExpr(kUnbounded, atoms_)));
}

Expr IndexAlgebra::ToExpr(const Polynomial& value) {
  Polynomial linear;
  for (const auto& [monomial, coefficient] : value.terms()) {
    if (monomial.size() > 1) products_.insert(monomial);
    linear = linear + Polynomial::Of(monomial.size() > 1 ? Monomial{StandIn(monomial)} : monomial, coefficient);
  }
  return linear.ToExpr(kUnbounded, atoms_);
}

Expr IndexAlgebra::Compare(ir::ExprKind kind, const Polynomial& a, const Polynomial& b) {
  return ir::Binary(kind, ToExpr(a), ToExpr(b));
}

Polynomial IndexAlgebra::NewSymbol(int64_t low, int64_t high) {
  Polynomial symbol = NewAtom(false);
  Assume(AllOf({Compare(kGE, symbol, low), Compare(kLE, symbol, high)}));
  if (low > 0) positive_.insert(symbol.terms().begin()->first[0]);
  slacks_.push_back(Polynomial(high) - symbol);
  return symbol;
}

Polynomial IndexAlgebra::NewIndex(const Polynomial& extent) {
  Polynomial index = NewAtom(true);
  Assume(AllOf({Compare(kGE, index, 0), Compare(kLT, index, extent)}));
  slacks_.push_back(extent - 1 - index);
  return index;
}

void IndexAlgebra::Oblige(const Expr& condition) { obligations_.push_back(Implies(AllOf(guards_), condition)); }

Polynomial IndexAlgebra::Fitting(ir::Type type, const Polynomial& value) {
  const Expr exact = ToExpr(value);
  Oblige(AllOf({ir::Binary(kGE, exact, ir::IntImm(kUnbounded, type.lowest())),
                ir::Binary(kLE, exact, ir::IntImm(kUnbounded, type.highest()))}));
  return value;
}

template <typename Translate>
auto IndexAlgebra::Guarded(const Expr& guard, Translate translate) {
  guards_.push_back(guard);
  auto result = translate();
  guards_.pop_back();
  return result;
}

Polynomial IndexAlgebra::Choose(const Expr& condition, const Polynomial& a, const Polynomial& b) {
  Polynomial chosen = NewAtom(true);
  Assume(ir::Binary(kEQ, ToExpr(chosen), ir::Select(condition, ToExpr(a), ToExpr(b))));
  return chosen;
}

/// Splits the digits that earlier divisions gave, so that `i % 8` and `i % 16` share theirs.
std::optional<IndexAlgebra::Division> IndexAlgebra::DivideDigits(const Polynomial& a, int64_t b) {
  int64_t factor = 1;
  int64_t multiple = 0;
  for (const auto& [operands, division] : divisions_) {
    const int64_t divisor = operands.first == a ? operands.second.AsConstant().value_or(0) : 0;
    if (divisor > factor && b % divisor == 0) factor = divisor;
    if (divisor > 0 && divisor % b == 0 && (multiple == 0 || divisor < multiple)) multiple = divisor;
  }
  if (factor > 1) {
    const Division low = Divide(a, factor);
    const Division high = Divide(low.quotient, b / factor);
    return Division{high.quotient, high.remainder * factor + low.remainder};
  }
  if (multiple == 0) return std::nullopt;
  const Division high = Divide(a, multiple);
  const Division low = Divide(high.remainder, b);
  return Division{high.quotient * (multiple / b) + low.quotient, low.remainder};
}

/// It rounds down. A divisor of zero gives some quotient, so that the facts rule out no input.
IndexAlgebra::Division IndexAlgebra::Divide(const Polynomial& a, const Polynomial& b) {
  if (a == 0) return {};
  if (const Polynomial whole = a.WholePart(b); whole != 0) {
    const Division rest = Divide(a - whole * b, b);
    return {whole + rest.quotient, rest.remainder};
  }
  if (const auto known = divisions_.find({a, b}); known != divisions_.end()) return known->second;
  if (const auto digits = b.AsConstant() > 0 ? DivideDigits(a, *b.AsConstant()) : std::nullopt)
    return divisions_[{a, b}] = *digits;
  const bool is_index = DependsOnIndex(a) || DependsOnIndex(b);
  const Polynomial quotient = NewAtom(is_index);
  const Polynomial remainder = NewAtom(is_index);
  Assume(Compare(kEQ, a, quotient * b + remainder));
  Assume(Implies(Compare(kGT, b, 0), AllOf({Compare(kGE, remainder, 0), Compare(kLT, remainder, b)})));
  Assume(Implies(Compare(kLT, b, 0), AllOf({Compare(kLE, remainder, 0), Compare(kGT, remainder, b)})));
  if (!b.AsConstant())
    Assume(Implies(AllOf({Compare(kGE, a, 0), Compare(kGT, b, 0)}),
                   AllOf({Compare(kGE, quotient, 0), Compare(kLE, quotient, a)})));
  zeros_.push_back(a - quotient * b - remainder);
  slacks_.push_back(b - 1 - remainder);
  quotients_.push_back({a, b, quotient});
  return divisions_[{a, b}] = {quotient, remainder};
}

Expr IndexAlgebra::Condition(const Expr& expr, const Bindings& bindings) {
  const std::vector<Expr>& in = expr->operands;
  if (expr->kind == kIntImm) return expr;
  if (expr->kind == kNot) return ir::Not(Condition(in[0], bindings));
  if (ir::IsComparison(expr->kind) && !in[0]->type.is_bool()) {
    const Polynomial a = Value(in[0], bindings);
    const Polynomial b = Value(in[1], bindings);
    if (expr->kind == kEQ || expr->kind >= kGT) slacks_.push_back(a - b - (expr->kind == kGT ? 1 : 0));
    if (expr->kind == kEQ || expr->kind == kLT || expr->kind == kLE)
      slacks_.push_back(b - a - (expr->kind == kLT ? 1 : 0));
    return Compare(expr->kind, a, b);
  }
  if (expr->kind != kAnd && expr->kind != kOr) throw Unsupported(std::string(NameOf(expr->kind)) + " on conditions");
  const Expr first = Condition(in[0], bindings);
  return ir::Binary(expr->kind, first,
                    Guarded(expr->kind == kAnd ? first : ir::Not(first), [&] { return Condition(in[1], bindings); }));
}

Polynomial IndexAlgebra::Value(const Expr& expr, const Bindings& bindings) {
  const std::vector<Expr>& in = expr->operands;
  const ir::Type type = expr->type;
  if (type.is_bool()) return Choose(Condition(expr, bindings), 1, 0);
  if (!type.traps()) throw Unsupported("arithmetic in " + ToString(type));
  if (const auto value = ir::AsInt(expr)) return Fitting(type, *value);
  if (const ir::Var var = ir::AsVar(expr)) return bindings.at(var);
  if (in.size() == 3) {
    const Expr condition = Condition(in[0], bindings);
    const Polynomial a = Guarded(condition, [&] { return Value(in[1], bindings); });
    return Choose(condition, a, Guarded(ir::Not(condition), [&] { return Value(in[2], bindings); }));
  }
  const Polynomial a = Value(in[0], bindings);
  if (expr->kind == kCast) return Fitting(type, a);
  if (expr->kind == kBitwiseNot) return Polynomial(-1) - a;
  const Polynomial b = Value(in[1], bindings);
  switch (expr->kind) {
    case kAdd:
      return Fitting(type, a + b);
    case kSub:
      return Fitting(type, a - b);
    case kMul:
      return Fitting(type, a * b);
    case kMin:
    case kMax:
      return Choose(Compare(expr->kind == kMin ? kLT : kGT, a, b), a, b);
    case kLShift:
    case kRShift: {
      const int64_t count = b.AsConstant().value_or(-1);
      if (count < 0 || count >= type.bits - 1) throw Unsupported("a shift by a count that is not a small literal");
      return expr->kind == kLShift ? Fitting(type, a * (int64_t{1} << count)) : Divide(a, int64_t{1} << count).quotient;
    }
    case kBitwiseAnd:
      return BitwiseAnd(expr, a, b);
    case kBitwiseOr:
    case kBitwiseXor: {
      // An atom of its own, so that lemmas apply when a stride multiplies it.
      Polynomial result = NewAtom(DependsOnIndex(a) || DependsOnIndex(b));
      Assume(Compare(kEQ, result, a + b - BitwiseAnd(expr, a, b) * (expr->kind == kBitwiseOr ? 1 : 2)));
      slacks_.push_back(a + b - result);
      return result;
    }
    default:
      break;
  }
  Oblige(Compare(kNE, b, 0));
  auto [quotient, remainder] = Divide(a, b);
  Oblige(ir::Binary(kOr, Compare(kNE, b, -1), Compare(kGE, a, -type.highest())));
  if (expr->kind == kFloorDiv || expr->kind == kFloorMod) return expr->kind == kFloorDiv ? quotient : remainder;
  const Expr rounded_away = AllOf({Compare(kLT, quotient, 0), Compare(kNE, remainder, 0)});
  return expr->kind == kDiv ? Choose(rounded_away, quotient + 1, quotient)
                            : Choose(rounded_away, remainder - b, remainder);
}

bool IndexAlgebra::Proves(const Expr& condition) {
  const Solver::Scope scope(solver_);
  AssumeLemmas();
  if (solver_.Proves({condition})) return true;
  // No lemma speaks of a product of two indices.
  const auto has_two = [&](const Monomial& product) {
    return std::ranges::count_if(product, [&](int atom) { return is_index_[atom]; }) > 1;
  };
  if (std::ranges::none_of(products_, has_two)) return false;
  AssumeProducts();
  return solver_.Proves({condition});
}

std::optional<std::vector<int64_t>> IndexAlgebra::Solve(const Expr& condition,
                                                        const std::vector<Polynomial>& unknowns) {
  const Solver::Scope scope(solver_);
  AssumeLemmas();
  AssumeProducts();
  Assume(condition);
  std::vector<ir::Var> vars;
  for (const Polynomial& unknown : unknowns) vars.push_back(ir::AsVar(ToExpr(unknown)));
  std::optional<std::vector<int64_t>> best = solver_.Solve(vars);
  // Each round asks for values half as large, or far smaller while they are huge.
  for (int64_t failed = 0; best && !best->empty();) {
    const int64_t largest = std::abs(std::ranges::max(*best, {}, [](int64_t value) { return std::abs(value); }));
    const int64_t limit = std::min(failed * 16 + 16, (failed + largest) / 2);
    if (limit <= failed || largest - failed <= largest / 8) break;
    const Solver::Scope round(solver_);
    for (const Polynomial& unknown : unknowns)
      Assume(AllOf({Compare(kLE, unknown, limit), Compare(kGE, unknown, -limit)}));
    if (auto smaller = solver_.Solve(vars)) {
      best = std::move(smaller);
    } else {
      failed = limit;
    }
  }
  return best;
}

}  // namespace tircheck::smt
