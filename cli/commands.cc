#include "cli/commands.h"

#include <cstdio>
#include <system_error>

#include "ir/error.h"

namespace tircheck::cli {

ExitStatus StatusOf(const report::Record& record) {
  if (!record.error.empty()) return kUnusable;
  return record.verdict.passes() ? kPassed : record.verdict.status == Verdict::Status::kRefuted ? kRefuted : kUndecided;
}

ExitStatus Worse(ExitStatus a, ExitStatus b) { return a == kPassed || (b != kPassed && b < a) ? b : a; }

void Print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError("cannot write the output: " + std::generic_category().message(errno));
  }
}

}  // namespace tircheck::cli
