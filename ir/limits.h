// Limits on programs. Every walk over the IR recurses, and relies on the readers to have enforced them.
#pragma once

#include <cstdint>

namespace tircheck::ir {

constexpr int64_t kMaxFileBytes = int64_t{256} << 20;
/// Of statements and expressions together.
constexpr int kMaxNesting = 1500;
/// In one function, counting a shared subexpression once for each use.
constexpr int64_t kMaxNodes = 20'000'000;
constexpr int kMaxVectorLanes = 16384;

}  // namespace tircheck::ir
