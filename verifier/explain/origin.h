// Follows a wrong result back through the values that each side read to make it. Buffers are matched by name and cells
// by their part in the result, so the two may lay their memory out differently.
#pragma once

#include "verifier/concrete/pair_runner.h"
#include "verifier/explain/history.h"

namespace tircheck::verifier {

/// How many writes a History needs to keep for FindOrigin.
constexpr size_t kWritesToFollow = size_t{1} << 14;

/// `results` are the stores of each side to the cell that differs, in runs that took `steps`. Empty if they read the
/// same from internal buffers.
std::optional<Origin> FindOrigin(PairRunner& runner, const interpreter::Inputs& inputs, std::array<History, 2> results,
                                 int64_t steps);

}  // namespace tircheck::verifier
