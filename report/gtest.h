// A GoogleTest matcher, for passes that are written in C++:
//
//     EXPECT_THAT(after, tircheck::Refines(before, {.pass = "MyPass"}));
//
// It is all in this header, so the library does not depend on GoogleTest.
#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <utility>

#include "ir/read.h"
#include "report/terminal.h"
#include "verifier/check.h"

namespace tircheck {
namespace ir {

inline void PrintTo(const Module& module, std::ostream* out) { *out << module.source; }

}  // namespace ir

class RefinesMatcher {
 public:
  using is_gtest_matcher = void;

  RefinesMatcher(ir::Module before, Options options) : before_(std::move(before)), options_(std::move(options)) {}

  bool MatchAndExplain(const ir::Module& after, std::ostream* explanation) const {
    const Verdict verdict = check(before_, after, options_);
    if (explanation) *explanation << "\n" << report::Describe({before_.source, after.source, options_.pass, verdict});
    return verdict.passes();
  }
  void DescribeTo(std::ostream* out) const { *out << "refines " << before_.source; }
  void DescribeNegationTo(std::ostream* out) const { *out << "is not shown to refine " << before_.source; }

 private:
  ir::Module before_;
  Options options_;
};

/// Matches a module whose verdict against `before` is `proved` or `tested`, and explains any other.
inline testing::Matcher<const ir::Module&> Refines(ir::Module before, Options options = {}) {
  return RefinesMatcher(std::move(before), std::move(options));
}

}  // namespace tircheck
