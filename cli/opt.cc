// `tircheck opt`: applies our passes, checks each, and prints the result. Verdicts go to standard error, so that the
// output is the program alone. With --json they take its place.
#include <fmt/core.h>

#include <chrono>

#include "cli/commands.h"
#include "ir/error.h"
#include "ir/print.h"
#include "ir/read.h"
#include "ir/text.h"
#include "passes/pass.h"
#include "report/json.h"
#include "report/terminal.h"
#include "verifier/check.h"

namespace tircheck::cli {
namespace {

const passes::Pass& PassNamed(const std::string& spelling) {
  const std::string name = spelling.substr(0, spelling.find(':'));
  const passes::Pass* pass = passes::FindPass(name);
  if (!pass) {
    throw InputError(
        fmt::format("--pass: there is no pass {}; the passes are {}", name,
                    Join(passes::AllPasses(), ", ", [](const passes::Pass& known) { return known.name; })));
  }
  if (name != spelling) throw InputError(fmt::format("--pass: {} takes no arguments", name));
  return *pass;
}

}  // namespace

int Opt(const Request& request) {
  std::vector<const passes::Pass*> pipeline;
  for (const std::string& spelling : request.passes) pipeline.push_back(&PassNamed(spelling));
  ir::Module module = ir::ReadModule(request.paths[0]);
  ExitStatus status = kPassed;
  for (const passes::Pass* pass : pipeline) {
    const auto start = std::chrono::steady_clock::now();
    Options options = request.options;
    options.pass = pass->name;
    report::Record record{module.source, fmt::format("{} after {}", request.paths[0], pass->name), options.pass};
    std::optional<ir::Module> result;
    try {
      result = (*pass)(module);
      result->source = record.after;
      record.verdict = check(module, *result, options);
    } catch (const passes::Refusal& refusal) {
      record.verdict = {
          .status = Verdict::Status::kInvalid,
          .reason = fmt::format("{} refuses {}: {}", pass->name, module.Place(refusal.line), refusal.what())};
    }
    record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (request.json) {
      Print(report::ToJson(record));
    } else {
      fmt::print(stderr, "{}", report::Describe(record));
    }
    status = Worse(status, StatusOf(record));
    if (!result || status == kRefuted) return status;
    module = std::move(*result);
  }
  for (const ir::Function& function : module.functions) {
    if (!function.body) throw Unsupported(function.unsupported);
  }
  if (!request.json) Print(ir::PrintModule(module));
  return status;
}

}  // namespace tircheck::cli
