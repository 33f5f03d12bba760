// What can be seen in a program's text that helps to choose its inputs. None of it is trusted for a verdict.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "verifier/subject.h"

namespace tircheck::verifier {

/// What a parameter's or a free variable's values go into.
struct Uses {
  /// The least extent of an axis that they index, or 0.
  int64_t index_below = 0;
  bool bounds_loop = false;
  bool divides = false;
  bool shifts = false;
  /// For a bare pointer: the type under which it is first viewed.
  ir::Type viewed_as = {};
};

struct Survey {
  /// Literals that could decide a branch, and the constant extents of loops.
  std::set<long double> constants;
  /// The input values at which a comparison turns, where that can be worked out: 5 for `A[i] * 2 + 1 < 11`.
  std::set<long double> thresholds;
  /// By the node of the buffer or variable.
  std::unordered_map<const void*, Uses> uses;
  /// The conditions of the `assert` and `assume` statements that every run meets.
  std::vector<ir::Expr> preconditions;
  /// Something other than sums and products is done to its inputs, so that particular values may matter.
  bool is_value_sensitive = false;
  /// It has floats or atomics, so that a difference need not be a fault.
  bool needs_bounds = false;
  /// It returns a value, can raise an error, or calls out of the module.
  bool has_effects = false;
};

Survey SurveyOf(const Subject& subject);

}  // namespace tircheck::verifier
