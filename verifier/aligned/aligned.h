// The aligned method: walks two programs together, with loop variables and sizes symbolic, and proves each pair of
// addresses, guards and values equal, and `after` defined wherever `before` is. Its cost does not depend on extents.
#pragma once

#include "verifier/concrete/input_space.h"
#include "verifier/threading.h"

namespace tircheck::verifier {

struct Alignment {
  bool is_proved = false;
  /// Only large scalars or integer data can make `after` overflow.
  bool assumes_modest_integers = false;
  /// Otherwise why not, and unusual inputs on which the two may differ. Only a run can tell.
  std::string obstacle = {};
  std::vector<Trial> suspects = {};
};

/// The two must have the same kinds of parameters, and their threads must be alike.
Alignment ProveAligned(const Subject& before, const Subject& after, const InputSpace& space,
                       const PairThreading& threading, const Options& options);

}  // namespace tircheck::verifier
