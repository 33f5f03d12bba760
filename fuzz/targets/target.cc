// The targets that need no steps of TVM's: our own passes, and back ends.
#include "fuzz/targets/target.h"

#include <fmt/core.h>

#include "fuzz/generate/programs.h"
#include "fuzz/generate/steps.h"
#include "ir/error.h"
#include "ir/print.h"
#include "opt/opt.h"

namespace tircheck::fuzz {
namespace {

constexpr std::string_view kBackend = "tvm:backend:";

class OwnPasses : public Target {
 public:
  explicit OwnPasses(const Setup& setup) : options_{.floats = setup.floats, .screens_with = 2} {}

  ir::Module DrawProgram(Chooser& choose) override {
    // With a symbolic size our passes need Z3, and take ten times as long.
    if (!choose.OneIn(4)) choose.Forbid(Feature::kSymbolic);
    return choose.OneIn(48)  ? GenerateRaggedKernel(choose)
           : choose.OneIn(2) ? GenerateStages(choose)
                             : GenerateNests(choose);
  }

  Case Plan(Chooser& choose, ir::Module program, const std::vector<std::string>& /*earlier*/,
            bool /*is_plain*/) override {
    const std::string step = DrawOwnPass(choose, program.functions[0]);
    return {std::move(program), {step}};
  }

  Outcome Run(const Case& given, Rigor rigor, Chooser* /*choose*/) override {
    Outcome outcome{{given.program}};
    ir::Module now = given.program;
    for (const std::string& text : given.steps) {
      const opt::Step step = opt::ParseStep(text);
      opt::RequireKnown(step);
      std::optional<opt::Transformed> made;
      outcome.taken.steps.push_back(text);
      outcome.changes.push_back(true);
      try {
        made = opt::Transform(now, step, options_);
      } catch (const std::runtime_error&) {
        outcome.skips.push_back("refused: " + step.pass);
      } catch (const std::logic_error& error) {
        outcome.failure = Failure::Fatal(step.pass, now, false, error.what());
      }
      if (!made || !JudgeStep(now, made->module, made->options, rigor, outcome)) break;
      now = std::move(made->module);
    }
    return outcome;
  }

 private:
  Options options_;
};

class Backend : public Target {
 public:
  Backend(const Setup& setup, BackendCheck check)
      : kind_(setup.target.substr(kBackend.size())),
        options_{.floats = setup.floats, .timeout_seconds = 3 * setup.seconds, .screens_with = 6},
        check_(std::move(check)) {}

  ir::Module DrawProgram(Chooser& choose) override {
    if (kind_ == "opencl" || kind_ == "cuda")
      return choose.OneIn(2) ? GenerateKernel(choose) : GenerateStages(choose, true);
    return choose.OneIn(5) ? GenerateStages(choose) : GenerateNests(choose);
  }

  Case Plan(Chooser& /*choose*/, ir::Module program, const std::vector<std::string>& /*earlier*/,
            bool /*is_plain*/) override {
    return {std::move(program)};
  }

  Outcome Run(const Case& given, Rigor rigor, Chooser* /*choose*/) override {
    Outcome outcome{given};
    report::Record record = check_(ir::PrintModule(given.program), kind_, WithRigor(options_, rigor));
    NoteVerdict({record.pass, std::move(record.verdict), given.program, {}, options_}, outcome);
    return outcome;
  }

 private:
  std::string kind_;
  Options options_;
  BackendCheck check_;
};

}  // namespace

int BatchSizeOf(const std::string& target) {
  if (target == "builtin") return 128;
  if (target.find(':') == std::string::npos || target.starts_with(':') || target.ends_with(':')) {
    throw InputError(
        fmt::format("--target: expected builtin, tvm:pipeline, tvm:schedule, tvm:PASS, tvm:backend:TARGET or "
                    "module:function, found '{}'",
                    target));
  }
  return target.starts_with(kBackend) ? 4 : target == "tvm:pipeline" ? 16 : 64;
}

std::unique_ptr<Target> OpenTarget(const Setup& setup, const BackendCheck& check_backend) {
  BatchSizeOf(setup.target);
  if (setup.target == "builtin") return std::make_unique<OwnPasses>(setup);
  if (setup.target.starts_with(kBackend)) return std::make_unique<Backend>(setup, check_backend);
  return OpenTvmTarget(setup);
}

}  // namespace tircheck::fuzz
