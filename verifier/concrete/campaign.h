// The method of concrete runs: looks for an input on which a pair differs.
#pragma once

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

struct Search {
  /// Those of the two sides.
  std::array<Survey, 2> surveys;
  /// Inputs that a failed proof points at.
  std::vector<Trial> suspects = {};
  /// Runs only a tile of each heavy loop nest.
  bool samples = false;
  /// Is given the first sizes and scalars on which `before` is defined, and says whether the two are known to agree
  /// there on all data. Other data is then of little use.
  std::function<bool(const std::vector<Word>&)> agree_at = {};
};

/// Never `proved`. Throws Unsupported.
Verdict TestPair(PairRunner& runner, const Search& search, const Options& options);

}  // namespace tircheck::verifier
