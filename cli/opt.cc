// `tircheck opt`: applies our passes, checks each, and prints the result. Verdicts go to standard error, so that the
// output is the program alone. With --json they take its place.
#include "opt/opt.h"

#include <fmt/core.h>

#include <chrono>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "ir/error.h"
#include "ir/print.h"
#include "ir/read.h"
#include "report/json.h"
#include "report/terminal.h"

namespace tircheck::cli {

int Opt(const Request& request) {
  std::vector<opt::Step> pipeline;
  for (const std::string& spelling : request.passes) opt::RequireKnown(pipeline.emplace_back(opt::ParseStep(spelling)));
  ir::Module module = ir::ReadModule(request.paths[0]);
  Options options = request.options;
  ExitStatus status = kPassed;
  Outputs outputs(request, pipeline.size() == 1);
  Progress progress("applying and judging", pipeline.size());
  for (const opt::Step& step : pipeline) {
    const auto start = std::chrono::steady_clock::now();
    opt::Result result = opt::Apply(module, step, options);
    progress.Advance();
    if (result.module) ListPair(request, module, *result.module, result.verdict);
    report::Record record{.before = module.source,
                          .after = fmt::format("{} after {}", module.source, step.pass),
                          .pass = step.pass,
                          .verdict = result.verdict,
                          .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
    if (request.json) {
      Print(report::ToJson(record));
    } else {
      PrintError(report::Describe(record));
    }
    status = Worse(status, StatusOf(record));
    outputs.Add(record);
    if (!result.module) {
      outputs.Finish();
      return status;
    }
    module = std::move(*result.module);
    // Its statements keep their lines in that file. A size that the options name may be gone.
    module.source = request.paths[0];
    options.allows_unused = true;
  }
  outputs.Finish();
  for (const ir::Function& function : module.functions) {
    if (!function.body) throw Unsupported(function.unsupported);
  }
  if (module.fixes_vscale) throw Unsupported("scalable vectors in a program that is to be printed");
  if (!request.json) Print(ir::PrintModule(module));
  return status;
}

}  // namespace tircheck::cli
