// Settings for a process that judges pairs.
#pragma once

#include <malloc.h>

#include "worker/stack.h"

namespace tircheck::cli {

/// Walks over the IR recurse, so work is done on threads whose stacks hold the deepest program that is allowed.
/// Freed memory is kept, since each run would otherwise fault its pages in again.
inline void TuneProcess() {
  worker::SetThreadStack(128);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
}

}  // namespace tircheck::cli
