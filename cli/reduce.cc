// `tircheck reduce`: the smallest program on which a target still fails. Also the worker of a campaign.
#include "fuzz/reduce/reduce.h"

#include <fmt/core.h>

#include <chrono>

#include "backends/backend.h"
#include "cli/commands.h"
#include "fuzz/campaign/server.h"
#include "fuzz/corpus.h"
#include "fuzz/finding.h"
#include "ir/print.h"
#include "ir/read.h"
#include "ir/text.h"
#include "verifier/subject.h"

namespace tircheck::cli {
namespace {

/// Of random steps, when the user gives none and the default ones do not fail.
constexpr int kMostTries = 500;

fuzz::BackendCheck OpenBackends(const std::string& python) {
  const auto workers = std::make_shared<backends::Workers>(
      python, std::vector<std::string>{std::filesystem::read_symlink("/proc/self/exe"), kServeDevice});
  return [workers](const std::string& script, const std::string& kind, const Options& options) {
    return backends::CheckBackend(*workers, {{script, "before.py", kind}}, options);
  };
}

}  // namespace

int ServeFuzz(const Request& request) {
  fuzz::Serve(TIRCHECK_VERSION, request.fuzz.python, OpenBackends);
  return kPassed;
}

int Reduce(const Request& request) {
  const FuzzOptions& given = request.fuzz;
  const ir::Module module = ir::ReadModule(request.paths[0]);
  const ir::Module program = fuzz::Isolate(module, verifier::ChooseFunction(module, request.function, "--func"));
  if (!given.out.empty() && std::filesystem::exists(given.out) && !std::filesystem::is_empty(given.out))
    throw InputError(given.out + " is not empty");
  const fuzz::Setup setup{*given.target, given.python.empty() ? "python3" : given.python,
                          given.floats == "exact" ? FloatMode::kExact : FloatMode::kReal, given.timeout};
  const std::unique_ptr<fuzz::Target> target = OpenTarget(setup, OpenBackends(setup.python));
  const Progress progress("reducing");
  const auto start = std::chrono::steady_clock::now();
  const int tries = given.steps.empty() && !setup.target.starts_with("tvm:backend:") ? kMostTries : 1;
  std::optional<fuzz::Outcome> reduced;
  std::string obstacle;
  int pairs = 0;
  bool is_in_doubt = false;
  for (int attempt = 0; attempt < tries && !reduced; ++attempt) {
    fuzz::Chooser choose(given.seed.value_or(0), attempt);
    fuzz::Case plan =
        given.steps.empty() ? target->Plan(choose, program, {}, attempt == 0) : fuzz::Case{program, given.steps};
    if (!given.config.empty()) plan.config = given.config;
    const bool is_drawn = given.steps.empty() && attempt > 0;
    const fuzz::Outcome outcome =
        target->Run(plan, is_drawn ? fuzz::Rigor::kScreen : fuzz::Rigor::kSearch, is_drawn ? &choose : nullptr);
    pairs += outcome.pairs;
    if (obstacle.empty() && !outcome.skips.empty()) obstacle = outcome.skips[0];
    if (outcome.failure)
      obstacle =
          outcome.failure->pass + " fails, but the program leaves an axis or a block's domain, which TVM may rule out";
    is_in_doubt |= outcome.failure.has_value();
    if (outcome.failure) reduced = fuzz::Reduce(*target, outcome.taken);
    if (outcome.is_invalid) break;
  }
  if (!reduced) {
    PrintError(fmt::format("There is nothing to reduce: no failure in {}{}\n", Count(pairs, "pair"),
                           obstacle.empty() ? "" : " (" + obstacle + ")"));
    return pairs > 0 && !is_in_doubt ? kPassed : kUndecided;
  }
  const fuzz::Finding finding =
      MakeFinding(*reduced, setup, target->tvm_version(),
                  std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  if (!given.out.empty()) WriteFolder(finding, given.out);
  if (request.json) {
    Print(VerdictLine(finding, given.out, 1, false));
  } else {
    Print(ir::PrintModule(reduced->taken.program));
    for (const std::string& step : reduced->taken.steps) PrintError("step: " + step + "\n");
    if (reduced->taken.config != "{}") PrintError("config: " + reduced->taken.config + "\n");
    PrintError(finding.text);
  }
  return kRefuted;
}

}  // namespace tircheck::cli
