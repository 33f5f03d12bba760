#include "backends/backend.h"

#include <fmt/core.h>

#include <algorithm>

#include "backends/blame.h"
#include "backends/bundle_files.h"
#include "backends/generated_code.h"
#include "interpreter/unfold.h"
#include "ir/print.h"
#include "ir/read.h"
#include "ir/visitor.h"
#include "verifier/check.h"
#include "verifier/concrete/campaign.h"
#include "verifier/judge.h"

namespace tircheck::backends {
namespace {

using Status = Verdict::Status;
using verifier::Subject;

/// A real call would reach whatever has that name, which may be anything in the C library.
void RequireSelfContained(const ir::Module& module) {
  if (module.fixes_vscale) throw Unsupported("scalable vectors in generated code");
  for (const ir::Function& function : module.functions) {
    if (!function.body) throw Unsupported(function.unsupported);
    ir::ForEachExpr(function.body, [&](const ir::Expr& expr) {
      const auto* call = expr->As<ir::CallNode>();
      if (!call || call->builtin < ir::Builtin::kCallExtern || module.FindCallee(*call)) return;
      if (ir::AtomicOf(*call) || interpreter::Unfold(expr)) return;
      throw Unsupported("generated code that makes the external call " + ir::ToString(expr));
    });
  }
}

/// TVM gives a private function no entry point, so one that stands alone is made public. Returns whether it was.
bool MakeCallable(ir::Module& module) {
  if (module.functions.size() != 1 || !module.functions[0].global_symbol().empty()) return false;
  ir::Function& function = module.functions[0];
  function.attrs.emplace_back(
      "global_symbol", ir::Annotation{ir::Annotation::Kind::kString, ir::StringImm(ir::Identifier(function.name))});
  return true;
}

Verdict JudgeFunction(Build& build, const Subject& subject, const Options& options) {
  const std::string symbol = subject.entry.global_symbol();
  const verifier::Survey survey = verifier::SurveyOf(subject);
  const verifier::InputSpace space(subject, survey, options);
  if (space.slots().empty() && !survey.has_effects) return {.reason = std::string(verifier::kNothingToObserve)};
  for (const verifier::Slot& slot : space.slots()) {
    if (!slot.param.buffer) throw Unsupported("the extent of the pointer " + slot.name + " for generated code");
    if (slot.type.bits < 8) throw Unsupported("how generated code packs " + ToString(slot.type));
  }
  build.Load();
  // A device may compile a kernel anew for each size of launch, which has taken PoCL many seconds.
  const double seconds = options.timeout_seconds;
  GeneratedCode code(build, symbol, build.target().is_gpu() ? std::max(seconds / 2, 30.0) : std::max(seconds / 6, 2.0));
  verifier::PairRunner runner(subject, subject, space, options, survey.needs_bounds, &code);
  runner.LimitWholeRuns(verifier::OptionalSteps(options) / (runner.IsHuge() ? 8 : 1));
  Verdict verdict = TestPair(runner, {{survey, survey}}, options);
  if (runner.has_given_up() && !runner.is_late()) {
    runner.LimitWholeRuns(INT64_MAX);
    verdict = TestPair(runner, {{survey, survey}, {}, true}, options);
  }
  verdict.floats = options.floats;
  if (verdict.passes())
    verdict.assumptions.insert(verdict.assumptions.end(), options.assumptions.begin(), options.assumptions.end());
  return verdict;
}

void Judge(Workers& workers, const Request& request, const Options& options, report::Record& record) {
  const Bundle& bundle = request.bundle;
  Job job{.target = Target(bundle.target), .config = request.config, .seconds = options.timeout_seconds};
  if (!report::ParseJson(job.config, "the config").IsObject()) throw InputError("the config must be a JSON object");
  if (!request.save_folder.empty()) {
    if (!job.target.is_gpu()) throw InputError("only a build for opencl or cuda can be saved");
    RequireRoomForBundle(request.save_folder);
  }
  record.after = job.target.kind;
  ir::Module module = ir::ParseModule(bundle.program, bundle.source);
  if (!MakeCallable(module) && ir::IsJson(bundle.program)) job.json = bundle.program;
  std::vector<const ir::Function*> entries = verifier::EntriesOf(module);
  std::erase_if(entries, [](const ir::Function* function) { return function->global_symbol().empty(); });
  const bool has_several = entries.size() > 1;
  if (!options.function.empty())
    std::erase_if(entries, [&](const ir::Function* function) { return function->name != options.function; });
  if (entries.empty())
    throw InputError(fmt::format("{} has no public function{}{}", bundle.source, options.function.empty() ? "" : " ",
                                 options.function));
  RequireSelfContained(module);
  for (const ir::Function* function : entries) {
    if (Subject(module, *function).defect) {
      record.verdict = check(module, module, {.function = function->name});
      return;
    }
  }
  job.script = ir::PrintModule(module);
  Build build(workers, std::move(job), bundle);
  if (!request.save_folder.empty()) WriteBundle(request.save_folder, build.bundle());
  Options each = options;
  each.allows_unused = has_several;
  std::vector<Verdict> verdicts;
  for (const ir::Function* function : entries) {
    Verdict& verdict = verdicts.emplace_back(JudgeFunction(build, Subject(module, *function), each));
    if (has_several) verdict.function = function->name;
    if (verdict.status != Status::kRefuted) continue;
    Witness& witness = *verdict.witness;
    witness.after = Scene{fmt::format("its {} code", record.after), "",
                          witness.after_value.empty() ? witness.after->story : "gives " + witness.after_value};
    if (verdict.kind != FaultKind::kValue) workers.Discard(build.target());
    each.function = verdict.function;
    record.verdict = verdict;
    // For as long as nobody in particular is to blame.
    record.pass = "TVM";
    record.pass = Blame(build, each, *record.verdict.witness);
    return;
  }
  record.verdict = Weakest(verdicts);
}

}  // namespace

report::Record CheckBackend(Workers& workers, const Request& request, const Options& options) {
  const auto start = std::chrono::steady_clock::now();
  report::Record record{.before = request.bundle.source};
  // A refutation stands even if nobody can be blamed for it.
  const auto give_up = [&](std::string reason) {
    if (record.verdict.status != Status::kRefuted) record.verdict = {.reason = std::move(reason)};
  };
  try {
    Judge(workers, request, options, record);
  } catch (const Unsupported& construct) {
    give_up(std::string("cannot model ") + construct.what());
  } catch (const Unavailable& obstacle) {
    give_up(obstacle.what());
  }
  record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return record;
}

}  // namespace tircheck::backends
