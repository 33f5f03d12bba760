// Estimates the values that an index expression takes, in terms of the symbols.
#pragma once

#include <unordered_map>

#include "smt/polynomial.h"

namespace tircheck::smt {

/// Interval arithmetic that takes every symbol to be positive, and `x % c` to fill its `c` as TVM's `map_shape` does.
/// So a span is a guess, which the caller must prove before it relies on it. Each method throws Unsupported.
class Spans {
 public:
  /// The expressions that it returns have this type.
  explicit Spans(ir::Type type = ir::Type::Int(64)) : type_(type) {}

  /// Both ends belong to it.
  struct Span {
    Polynomial low;
    Polynomial high;
  };

  /// The index runs from 0 to below `extent`.
  void Bind(const ir::Var& index, const Polynomial& extent) { bound_[index] = {0, extent - 1}; }
  Span Of(const ir::Expr& expr);
  /// The value of a formula that has no index. It is no guess, whatever the signs of the symbols.
  Polynomial Exact(const ir::Expr& expr);
  ir::Expr ToExpr(const Polynomial& value) const;
  /// The same, with `(n - 1) // 8 + 1` spelled as `(n + 7) // 8`.
  Polynomial Tidy(Polynomial value);

 private:
  /// The operation on two values that depend on no index.
  Polynomial Apply(ir::ExprKind kind, const Polynomial& a, const Polynomial& b);
  Polynomial Atom(const ir::Expr& expr);
  Span OfBits(ir::ExprKind kind, const Span& a, const Span& b);

  ir::Type type_;
  std::unordered_map<ir::Var, Span> bound_;
  std::vector<ir::Expr> atoms_;
};

}  // namespace tircheck::smt
