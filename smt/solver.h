// Decides facts about scalar integer and bool expressions, with Z3.
//
// Integers are mathematical, and "does not overflow" is a separate part of being defined, as in TVM's own simplifier.
// Loads, floats and calls are uninterpreted: equal operands give equal results, and nothing more is known.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "ir/expr.h"

namespace tircheck::smt {

/// An integer type that never overflows, for addresses and sizes.
constexpr ir::Type kUnbounded = ir::Type::Int(128);

/// A value of which only its name and operands are known. Whether it is defined is as unknown.
ir::Expr Opaque(ir::Type type, const std::string& name, std::vector<ir::Expr> operands);

/// Z3 starts with the first query. Each query has a fixed resource limit, so that answers repeat.
class Solver {
 public:
  /// With kIgnored, int32 and int64 have no bounds, so that overflow is neither ruled out nor a fault. That suits
  /// questions about what holds where all is defined. It also keeps numbers near 2^31 from Z3 5.5, whose gcd crashes
  /// on a few.
  enum class Overflow : uint8_t { kUndefined, kIgnored };
  explicit Solver(Overflow overflow = Overflow::kUndefined);
  ~Solver();

  /// For each query, in Z3's own units.
  unsigned resource_limit = 2'000'000;
  /// A query that is still running then cannot tell. Z3 does not count all its work on products as resources.
  std::optional<std::chrono::steady_clock::time_point> deadline;

  /// Forgets, when it goes, what was assumed while it lived.
  class Scope {
   public:
    explicit Scope(Solver& solver) : solver_(solver), mark_(solver.facts_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { solver_.facts_.resize(mark_); }

   private:
    Solver& solver_;
    size_t mark_;
  };

  /// `condition` is defined and true.
  void Assume(const ir::Expr& condition) { facts_.push_back(condition); }
  void AssumeDefined(const ir::Expr& value) { Assume(ir::Binary(ir::ExprKind::kEQ, value, value)); }

  /// Whether all are defined and true. The unused side of a `Select`, `And` or `Or` counts as evaluated unless the
  /// facts too need it skipped. False also means that Z3 could not tell.
  bool Proves(const std::vector<ir::Expr>& conditions);
  /// Whether it is true wherever it is defined.
  bool ProvesIfDefined(const ir::Expr& condition);
  /// Whether some values of `chosen` make it true, whatever the other variables are. Overflow is ignored.
  bool ProvesForSome(const std::vector<ir::Var>& chosen, const ir::Expr& condition);
  /// Values of the variables under which the facts may hold. Uninterpreted parts are free to make them hold.
  std::optional<std::vector<int64_t>> Solve(const std::vector<ir::Var>& vars);

 private:
  class Encoder;
  Encoder& encoder();

  Overflow overflow_;
  std::vector<ir::Expr> facts_;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace tircheck::smt
