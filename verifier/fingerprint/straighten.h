// Rewrites what a run on symbols cannot see through.
#pragma once

#include <optional>

#include "ir/module.h"

namespace tircheck::verifier {

struct Straightening {
  /// `if c: A[i] = x`, where `c` reads memory, becomes `A[i] = if_then_else(c, x, A[i])`. The result makes more
  /// accesses, so wherever it is defined the original is too, and computes the same.
  ///
  /// A load whose index is data, from a parameter that nothing stores to, becomes an unknown function of the index.
  /// That it stays within bounds becomes a division by another such function, which is a risk like any other.
  bool branches = false;
  /// Bit arithmetic that converts between float types becomes a cast. That holds for finite values.
  bool conversions = false;
};

/// Empty if nothing changes.
std::optional<ir::Module> Straighten(const ir::Module& module, Straightening wanted);

}  // namespace tircheck::verifier
