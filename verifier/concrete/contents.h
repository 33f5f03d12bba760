// The contents of an input buffer, as a function of the cell. Any part of a huge buffer can be produced alone.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "interpreter/word.h"

namespace tircheck::verifier {

using interpreter::Word;

/// A long double holds every int64 and every double.
using Pool = std::shared_ptr<const std::vector<long double>>;

enum class Style : uint8_t {
  /// Integers of one digit, on which sums and products are exact.
  kSmall,
  /// Floats with every mantissa bit in use; integers over the whole of a wrapping type, and modest otherwise.
  kRandom,
  kNegative,
  kPositive,
  /// The program's constants and their neighbours.
  kConstants,
  /// Mostly zeros, which keeps even a long float16 sum exact.
  kSparse,
  /// The ends of the type, ties, subnormals and every magnitude; with `has_non_finite`, NaN and infinities too.
  kBoundary,
  // These lie in [low, high).
  kUniform,
  kAscending,
  /// No value repeats before all have been used.
  kShuffled,
  /// 1, 2, 3...
  kCounting,
  kZero,
};

struct Contents {
  Style style = Style::kSmall;
  uint64_t seed = 0;
  int64_t low = 0;
  int64_t high = 1;
  Pool constants = nullptr;
  bool has_non_finite = false;
  /// Keeps integers within kModestInteger.
  bool is_modest = false;
  /// Ranges of cells that are zero instead.
  std::vector<std::pair<int64_t, int64_t>> cleared = {};
  /// Cells that are these values instead.
  std::map<int64_t, Word> overrides = {};

  /// `cells` is the size of the whole.
  void Fill(ir::Type type, int64_t cells, int64_t first, int64_t count, Word* words) const;
  /// For a scalar.
  Word Draw(ir::Type type) const;
};

}  // namespace tircheck::verifier
