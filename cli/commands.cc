#include "cli/commands.h"

namespace tircheck::cli {

ExitStatus StatusOf(const report::Record& record) {
  if (!record.error.empty()) return kUnusable;
  return record.verdict.passes() ? kPassed : record.verdict.status == Verdict::Status::kRefuted ? kRefuted : kUndecided;
}

ExitStatus Worse(ExitStatus a, ExitStatus b) { return a == kPassed || (b != kPassed && b < a) ? b : a; }

}  // namespace tircheck::cli
