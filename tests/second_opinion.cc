#include "tests/second_opinion.h"

#include <fmt/core.h>

#include "report/terminal.h"

namespace tircheck::test {

Opinions CheckTwice(const ir::Module& before, const ir::Module& after, const Options& options) {
  using Status = Verdict::Status;
  Opinions opinions{check(before, after, options)};
  const Verdict& verdict = opinions.verdict;
  if (verdict.status == Status::kRefuted) return opinions;
  const bool is_proved = verdict.status == Status::kProved;
  Options runs = options;
  runs.tries_proofs = false;
  for (int round = 0; round < (is_proved ? 3 : 2); ++round) {
    ++runs.seed;
    if (round == 2 && verdict.floats == FloatMode::kExact) runs.floats = FloatMode::kExact;
    Verdict second = check(before, after, runs);
    if (second.status == Status::kRefuted) return {verdict, std::move(second), runs};
    // A limit or a construct is the same under every seed.
    if (!is_proved && second.status == Status::kUnknown) break;
  }
  return opinions;
}

std::string Describe(const Opinions& opinions) {
  std::string first = report::Describe(report::Record{.verdict = opinions.verdict});
  if (!opinions.dissent) return first;
  return fmt::format("{}but by runs alone, with seed {} and {} floats:\n{}", first, opinions.dissent_options.seed,
                     report::NameOf(opinions.dissent_options.floats),
                     report::Describe(report::Record{.verdict = *opinions.dissent}));
}

}  // namespace tircheck::test
