// A lane-wise operation, and its meaning on concrete values. Every value domain is defined over these.
#pragma once

#include <functional>
#include <optional>

#include "interpreter/word.h"
#include "ir/expr.h"

namespace tircheck::interpreter {

struct Operation {
  /// Overwrites `a` with the result. Operands that the operation lacks are null. Returns whether it marked any lane
  /// kFaulted. It knows nothing of poison.
  using Kernel = bool (*)(const Operation&, Word* __restrict a, const Word* __restrict b, const Word* __restrict c,
                          int count);

  /// A binary kind, kCast, kSelect or kCall.
  ir::ExprKind kind;
  /// For kCall: float math, kPopcount, kClz or kReinterpret.
  ir::Builtin builtin;
  /// Of one lane.
  ir::Type result;
  ir::Type operand;
  Kernel kernel;

  static Operation Binary(ir::ExprKind kind, ir::Type operand);
  static Operation Cast(ir::Type result, ir::Type operand);
  static Operation Select(ir::Type result);
  static Operation Call(ir::Builtin builtin, ir::Type result, ir::Type operand);
  static Operation Reinterpret(ir::Type result, ir::Type operand) {
    return Call(ir::Builtin::kReinterpret, result, operand);
  }

  bool is_call(ir::Builtin which) const { return kind == ir::ExprKind::kCall && builtin == which; }
  /// On one lane. Empty where it is undefined.
  std::optional<Word> operator()(Word a, Word b = 0, Word c = 0) const {
    return kernel(*this, &a, &b, &c, 1) ? std::nullopt : std::optional(a);
  }
};

/// The value of a scalar expression that needs no memory. Empty if it is undefined, if it is not of that sort, or if
/// `lookup` does not know one of its variables.
std::optional<Word> EvaluateScalar(const ir::Expr& expr,
                                   const std::function<std::optional<Word>(const ir::VarNode&)>& lookup);

}  // namespace tircheck::interpreter
