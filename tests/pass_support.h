// One application of a pass, for tests that read its result or spoil it.
#pragma once

#include <gtest/gtest.h>

#include "ir/print.h"
#include "opt/opt.h"
#include "tests/support.h"
#include "verifier/check.h"

namespace tircheck::test {

/// It must be proved.
class Application {
 public:
  Application(ir::Module program, const std::string& pass)
      : before_(std::move(program)), made_(opt::Transform(before_, opt::ParseStep(pass))) {
    const Verdict verdict = Check(text);
    EXPECT_EQ(verdict.status, Verdict::Status::kProved) << verdict.reason << "\n" << text;
  }

  /// The kind of the refutation that a pass would get if it wrote `wrong` for each `right`.
  std::string Planted(const std::vector<std::pair<std::string, std::string>>& changes) const {
    std::string spoiled = text;
    for (const auto& [right, wrong] : changes) {
      if (spoiled.find(right) == std::string::npos) return "it never writes " + right + "\n" + text;
      for (size_t at = 0; (at = spoiled.find(right, at)) != std::string::npos; at += wrong.size())
        spoiled.replace(at, right.size(), wrong);
    }
    const Verdict verdict = Check(spoiled);
    return verdict.status == Verdict::Status::kRefuted ? std::string(NameOf(*verdict.kind)) : verdict.reason;
  }

 private:
  Verdict Check(const std::string& after) const {
    return check(before_, ir::ParseModule(after, "after.py"), made_.options);
  }

  ir::Module before_;
  opt::Transformed made_;

 public:
  const std::string text = ir::PrintModule(made_.module);
};

/// The cause, or "accepted".
inline std::string RefusalOf(const ir::Module& program, const std::string& pass) {
  try {
    opt::Transform(program, opt::ParseStep(pass));
  } catch (const passes::Refusal& refusal) {
    return refusal.what();
  }
  return "accepted";
}

}  // namespace tircheck::test
