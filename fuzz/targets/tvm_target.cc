// TVM's pipeline, its schedules, one of its passes or primitives, or a user's own pass.
#include <fmt/core.h>

#include "fuzz/generate/programs.h"
#include "fuzz/generate/steps.h"
#include "fuzz/targets/pass_orders.h"
#include "fuzz/traits.h"
#include "ir/read.h"
#include "ir/visitor.h"
#include "verifier/contract.h"

namespace tircheck::fuzz {
namespace {

using State = StepResult::State;
using Steps = std::vector<std::string>;

constexpr size_t kMostPrimitives = 10;

/// Takes one case through its steps, and judges those that `is_judged` picks.
class Walk {
 public:
  Walk(Stepper& stepper, const Case& given, Options options, Rigor rigor,
       std::function<bool(const std::string&)> is_judged)
      : outcome{{given.program, {}, given.config}},
        now(given.program),
        stepper_(stepper),
        start_(Stepper::Start{given, rigor == Rigor::kConfirm}),
        options_(std::move(options)),
        rigor_(rigor),
        is_judged_(std::move(is_judged)) {}

  Outcome outcome;
  /// The last module that was shown.
  ir::Module now;
  /// Judges a step together with those that led to it, which saves sending the module between.
  bool is_hasty = false;

  /// `is_final` says that no steps follow. Returns whether the case can go on.
  bool Take(const Steps& steps, bool is_final) {
    const auto judges = [&](size_t i) {
      return rigor_ <= Rigor::kSearch ? is_judged_(steps[i]) : is_final && i + 1 == steps.size();
    };
    // What a judged step starts from must be shown too, as must what a later step is drawn for.
    const auto shows_before = [&](size_t i) { return i < steps.size() ? judges(i) && !is_hasty : !is_final; };
    std::vector<int64_t> shown;
    if (start_) shown.push_back(steps.empty() || (start_->parses && judges(0)) ? Stepper::kAlways : Stepper::kNever);
    for (size_t i = 0; i < steps.size(); ++i)
      shown.push_back(shows_before(i + 1) ? Stepper::kAlways : judges(i) ? Stepper::kIfItChanges : Stepper::kNever);
    std::vector<StepResult> results = stepper_.Take(start_, steps, shown, options_.timeout_seconds);
    try {
      if (std::exchange(start_, std::nullopt)) {
        if (!Load(results.at(0))) return false;
        results.erase(results.begin());
      }
      for (size_t i = 0; i < std::min(results.size(), steps.size()); ++i) {
        if (!Note(steps[i], results[i], judges(i))) return false;
      }
    } catch (const Unsupported& construct) {
      outcome.skips.push_back(std::string("unknown: cannot read ") + construct.what());
      return false;
    }
    return true;
  }

 private:
  static ir::Module Read(StepResult& result) {
    try {
      return ir::ParseModule(std::move(result.text), "after.py");
    } catch (const InputError& error) {
      throw Unsupported(error.what());
    }
  }

  bool Load(StepResult& result) {
    if (result.state == State::kShown) now = Read(result);
    if (result.state == State::kShown || result.state == State::kChanged) return true;
    outcome.is_invalid = true;
    outcome.skips.push_back("invalid: TVM does not take it: " + result.text);
    return false;
  }

  bool Note(const std::string& step, StepResult& result, bool is_judged) {
    options_.pass = PassOf(step);
    if (result.state == State::kRefused) {
      outcome.skips.push_back("refused: " + options_.pass + (IsPrimitive(step) ? "" : ": " + result.text));
      return IsPrimitive(step);
    }
    outcome.taken.steps.push_back(step);
    outcome.changes.push_back(result.is_change);
    if (result.state == State::kCrashed || result.state == State::kHung) {
      if (is_judged) outcome.failure = Failure::Fatal(options_.pass, now, result.state == State::kHung, result.text);
      if (!is_judged) outcome.skips.push_back("crashed on the way: " + options_.pass);
      return false;
    }
    if (result.state != State::kShown) {
      const bool owes_more = is_judged && verifier::ContractOf(options_.pass, "").synchronizes;
      return !owes_more || JudgeStep(now, now, options_, rigor_, outcome);
    }
    ir::Module before = std::exchange(now, Read(result));
    return !is_judged || JudgeStep(before, now, options_, rigor_, outcome);
  }

  Stepper& stepper_;
  /// Until the program has been sent.
  std::optional<Stepper::Start> start_;
  Options options_;
  Rigor rigor_;
  std::function<bool(const std::string&)> is_judged_;
};

bool CanBeScheduled(const ir::Function& function) {
  bool has_axes = false;
  ir::ForEachStmt(function.body, [&](const ir::Stmt& stmt) {
    has_axes |= stmt->As<ir::Block>() && !stmt->As<ir::Block>()->iters.empty();
  });
  return has_axes && !HasThreads(function.body, true);
}

class Tvm : public Target {
 public:
  explicit Tvm(const Setup& setup)
      : is_users_(!setup.target.starts_with("tvm:")),
        stepper_(setup, is_users_ ? setup.target : ""),
        options_{.floats = setup.floats, .timeout_seconds = setup.seconds, .screens_with = 4} {
    const std::string name = setup.target.substr(setup.target.find(':') + 1);
    is_schedule_ = !is_users_ && (name == "schedule" || std::ranges::contains(Primitives(false), name));
    if (is_users_) {
      step_ = setup.target;
    } else if (name != "pipeline" && name != "schedule") {
      step_ = is_schedule_ ? name : StepNamed(name);
      is_among_loops_ = !is_schedule_ && PhaseOf(step_, stepper_.offer()) == Phase::kLoops;
    }
  }

  ir::Module DrawProgram(Chooser& choose) override {
    if (is_schedule_) return GenerateStages(choose);
    const int form = choose.Below(20);
    if (step_.empty() || is_users_)
      return form < 11   ? GenerateNests(choose)
             : form < 17 ? GenerateStages(choose, form == 16)
                         : GenerateKernel(choose);
    const Phase phase = PhaseOf(step_, stepper_.offer());
    if (phase == Phase::kThreads) return form < 12 ? GenerateKernel(choose) : GenerateStages(choose, true);
    if (phase == Phase::kBlocks && form < 10) return GenerateStages(choose, form < 2);
    return form == 0 ? GenerateKernel(choose) : form == 1 ? GenerateStages(choose) : GenerateNests(choose);
  }

  Case Plan(Chooser& choose, ir::Module program, const Steps& earlier, bool is_plain) override {
    Case made{std::move(program), earlier};
    std::erase_if(made.steps, [&](const std::string& step) { return !IsPrimitive(step) || choose.OneIn(8); });
    if (is_schedule_) return made;
    const ir::Function& function = made.program.functions[0];
    const Offer& offer = stepper_.offer();
    if (!is_plain && !is_users_) made.config = DrawConfig(choose);
    Steps passes;
    if (step_.empty()) {
      passes = DrawPipeline(is_plain ? nullptr : &choose, offer, function);
    } else {
      // Nothing tells at which stage a user's pass belongs, so it gets programs both as written and lowered.
      if (!is_users_ || (!is_plain && choose.OneIn(4)))
        passes = StepsBefore(step_ + (is_users_ ? "(" : ""), offer, function);
      passes.push_back(step_);
    }
    made.steps.insert(made.steps.end(), passes.begin(), passes.end());
    return made;
  }

  Outcome Run(const Case& given, Rigor rigor, Chooser* choose) override {
    Options options = options_;
    // Reduction cannot afford to wait the whole time for each candidate that still hangs.
    if (rigor == Rigor::kReduce) options.timeout_seconds /= 10;
    Walk walk(stepper_, given, options, rigor,
              [&](const std::string& step) { return step_.empty() || PassOf(step) == PassOf(step_); });
    const bool schedules =
        choose && CanBeScheduled(given.program.functions[0]) && (is_schedule_ || (step_.empty() && !choose->OneIn(3)));
    if (rigor == Rigor::kScreen && is_among_loops_ && given.steps.size() > 1) {
      Walk hasty = walk;
      hasty.is_hasty = true;
      if (hasty.Take(given.steps, true)) return std::move(hasty.outcome);
    }
    if (!schedules) {
      walk.Take(given.steps, true);
      return std::move(walk.outcome);
    }
    const auto passes = std::ranges::find_if_not(given.steps, IsPrimitive);
    if (walk.Take({}, false) && walk.Take({given.steps.begin(), passes}, false) && Schedule(walk, *choose) &&
        !is_schedule_)
      walk.Take({passes, given.steps.end()}, true);
    return std::move(walk.outcome);
  }

  bool IsOptional(const std::string& step) const override { return IsPrimitive(step) || IsOptimization(step); }
  std::string tvm_version() const override { return stepper_.offer().version; }

 private:
  /// From "UnrollLoop", "s_tir.StmtSimplify" or "NarrowDataType(16)". The pipeline lends its arguments.
  std::string StepNamed(const std::string& name) const {
    const Offer& offer = stepper_.offer();
    const size_t open = std::min(name.find('('), name.size());
    const std::string space = name.substr(0, name.find('.') < open ? name.find('.') : 0);
    const auto fits = [&](const std::string& known) {
      return PassOf(known) == PassOf(name) && known.starts_with(space);
    };
    const auto pass = std::ranges::find_if(offer.passes, fits);
    if (pass == offer.passes.end())
      throw InputError(fmt::format("TVM {} has no pass or primitive {}", offer.version, name));
    if (open < name.size()) return *pass + name.substr(open);
    const auto listed =
        std::ranges::find_if(offer.pipeline, [&](const std::string& step) { return step.starts_with(*pass + "("); });
    return listed != offer.pipeline.end() ? *listed : *pass + "()";
  }

  bool Schedule(Walk& walk, Chooser& choose) const {
    // A case keeps to a few primitives, so that they get to work on each other's results.
    Steps names = Primitives(!is_schedule_);
    choose.Shuffle(names);
    names.resize(choose.Between(4, 16));
    if (is_schedule_ && !step_.empty()) names.insert(names.end(), names.size() / 2, step_);
    const size_t wanted = std::min(walk.outcome.taken.steps.size() + choose.Between(1, 5), kMostPrimitives);
    for (int tries = 0; tries < 16 && walk.outcome.taken.steps.size() < wanted; ++tries) {
      const std::string step = DrawPrimitive(choose, walk.now.functions.at(0), choose.OneOf(names), !is_schedule_);
      if (!step.empty() && !walk.Take({step}, false)) return false;
    }
    return true;
  }

  bool is_users_;
  bool is_schedule_ = false;
  bool is_among_loops_ = false;
  /// The one step that is judged, or for a primitive its name. Empty if all are.
  std::string step_;
  Stepper stepper_;
  Options options_;
};

}  // namespace

std::unique_ptr<Target> OpenTvmTarget(const Setup& setup) { return std::make_unique<Tvm>(setup); }

}  // namespace tircheck::fuzz
