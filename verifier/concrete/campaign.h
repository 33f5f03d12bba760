// The method of concrete runs: looks for an input on which a pair differs.
#pragma once

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

struct Testing {
  /// Never `proved`.
  Verdict verdict;
  /// The first sizes and scalars on which `before` was defined, and both sides ran whole.
  std::optional<std::vector<Word>> symbols = {};
};

/// `surveys` are those of the two sides. `suspects` are tried too. Throws Unsupported.
Testing TestPair(PairRunner& runner, const std::array<Survey, 2>& surveys, const std::vector<Trial>& suspects,
                 const Options& options);

}  // namespace tircheck::verifier
