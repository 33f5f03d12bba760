// Decides how the GPU threads of each side of a pair are read.
#pragma once

#include "interpreter/interpreter.h"
#include "verifier/contract.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

struct Threading {
  interpreter::Reading reading = interpreter::Reading::kThreads;
  /// Where a race between the threads of a block is a fault.
  interpreter::SpaceSet free_spaces = 0;
  /// It is a schedule with a cooperative fetch, which plain loops repeat for every thread. If it already works in
  /// lockstep, as it must once it is lowered, that is far quicker to show.
  bool prefers_lockstep = false;
};

/// By the program's own text, or as `race_free` demands. Throws Unsupported if it cannot be.
Threading ThreadingOf(const Subject& subject, bool race_free);

struct PairThreading {
  Threading before;
  Threading after;
  /// `after` must run free of races on the inputs on which `before` does.
  bool keeps_freedom = false;
  /// Whether the same text would mean the same on both sides, and owe no more.
  bool is_alike = true;
};

PairThreading ThreadingOf(const Subject& before, const Subject& after, const Contract& contract);

/// A shared or local buffer that two kernels of `before` use, if only `before` is read as plain loops; else null. What
/// `after` then fails to find there is not the pass's fault.
ir::Buffer CarriedBetweenKernels(const Subject& before, const PairThreading& threading);

}  // namespace tircheck::verifier
