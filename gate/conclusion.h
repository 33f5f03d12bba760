// The end of a gate's run: does it pass, and what was judged?
#pragma once

#include "gate/session.h"

namespace tircheck::gate {

struct Conclusion {
  /// kUndecided if it checked nothing, missed a required pass, or is strict and has an undecided pair.
  enum class Status : uint8_t { kPassed, kRefuted, kUndecided };
  Status status = Status::kPassed;
  /// Each failure in full, with its tests.
  std::string failures = {};
  /// A table by pass and verdict, what was not judged by reason, and a last line that says whether the gate passed.
  std::string summary = {};
};

/// Also writes the baseline and the reports that the settings ask for. If the watched program did not run to its end,
/// its refutations may not be all, and the baseline is left alone. Throws InputError.
Conclusion Conclude(const Session& session, bool ran_to_end);

}  // namespace tircheck::gate
