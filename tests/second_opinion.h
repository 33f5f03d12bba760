// Holds a verdict against concrete runs, which share nothing with the provers but the evaluator.
#pragma once

#include <optional>
#include <string>

#include "verifier/check.h"

namespace tircheck::test {

struct Opinions {
  Verdict verdict;
  /// A refutation by runs under other seeds. None is sought if `verdict` is one already.
  std::optional<Verdict> dissent = {};
  /// The options that gave the dissent.
  Options dissent_options = {};

  bool differs() const { return dissent || verdict.status == Verdict::Status::kRefuted; }
  bool is_wrong_proof() const { return dissent && verdict.status == Verdict::Status::kProved; }
};

Opinions CheckTwice(const ir::Module& before, const ir::Module& after, const Options& options);
/// Both reports.
std::string Describe(const Opinions& opinions);

}  // namespace tircheck::test
