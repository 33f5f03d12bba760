#include "verifier/concrete/pair_runner.h"

#include <algorithm>

#include "ir/error.h"
#include "ir/signature.h"
#include "verifier/concrete/signature_match.h"

namespace tircheck::verifier {
namespace {

using interpreter::LimitReached;
using interpreter::Outcome;

/// Roughly how much dearer a step is with error bounds.
constexpr int kBoundedCost = 8;
/// Below this many stores a sample saves little.
constexpr double kLeastSampled = 1e5;
/// What a store comes to, roughly, over the several runs that a whole check makes.
constexpr double kStepsEachStore = 48;
constexpr double kLeastStepsEachStore = 2;
constexpr int64_t kShortTry = 32;
constexpr int64_t kAffordableSerially = 2'000'000;

/// Sets the flag while it lives.
class Lockstep {
 public:
  explicit Lockstep(bool& flag) : flag_(flag) { flag_ = true; }
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;
  ~Lockstep() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace

interpreter::RunOptions LimitsFor(const Options& options) {
  const double seconds = std::min(options.timeout_seconds, 1e8);
  return {
      .max_steps = static_cast<int64_t>(seconds * 4e9),
      .deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(static_cast<int64_t>(seconds * 1e6))};
}

int64_t OptionalSteps(const Options& options) {
  // Whoever sets a short limit has many pairs to judge, and wants most of them done long before it.
  const double share = std::clamp(options.timeout_seconds / Options().timeout_seconds, 1.0 / 6, 1.0) / 32;
  return static_cast<int64_t>(static_cast<double>(LimitsFor(options).max_steps) * share);
}

PairRunner::PairRunner(const Subject& before_side, const Subject& after_side, const InputSpace& inputs,
                       const Options& options, bool needs_bounds, Rival* rival)
    : before(before_side),
      after(after_side),
      space(inputs),
      after_params_(ir::SignatureOf(after.entry).params),
      contract_(ContractOf(options.pass, options.next_pass)),
      threading_(ThreadingOf(before, after, contract_)),
      before_interpreter_(before.module, before.entry, threading_.before.reading),
      after_interpreter_(after.module, after.entry, threading_.after.reading),
      sizes_(options.sizes),
      optional_steps_(OptionalSteps(options)),
      mode_(options.floats),
      needs_bounds_(needs_bounds),
      rival_(rival),
      limits_(LimitsFor(options)) {
  contract_.tolerance = options.tolerance;
  RequireSameKinds(space.params(), after_params_);
  try {
    if (threading_.before.prefers_lockstep) in_lockstep_[0].emplace(before.module, before.entry);
    if (threading_.after.prefers_lockstep) in_lockstep_[1].emplace(after.module, after.entry);
  } catch (const Unsupported&) {
    in_lockstep_[0].reset();
  }
}

bool PairRunner::IsHuge() const { return Cost() * kStepsEachStore > static_cast<double>(optional_steps_); }

std::optional<Outcome> PairRunner::Run(const interpreter::Inputs& inputs, interpreter::Domain& domain,
                                       int64_t allowance, const Outcome* first) {
  const bool of_after = first != nullptr;
  interpreter::RunOptions limits = limits_;
  const int64_t most = std::min(sample_ ? INT64_MAX : most_whole_steps_, limits_.max_steps);
  limits.max_steps = std::min(allowance, most);
  limits.windows = sample_ ? &windows_[of_after ? 1 : 0] : nullptr;
  limits.model = of_after ? &first->trace : nullptr;
  limits.free_spaces = (of_after ? threading_.after : threading_.before).free_spaces;
  if (threading_.keeps_freedom && !(of_after && first->raced)) limits.free_spaces = interpreter::kAllSpaces;
  limits.tolerates_races = threading_.keeps_freedom && !of_after;
  try {
    std::optional<interpreter::Interpreter>& quick = in_lockstep_[of_after ? 1 : 0];
    interpreter::Interpreter& side = tries_lockstep_ && quick ? *quick
                                     : of_after               ? after_interpreter_
                                                              : before_interpreter_;
    Outcome outcome = !of_after || !rival_   ? side.Run(inputs, domain, limits)
                      : domain.planes() == 1 ? rival_->Run(inputs, limits, first->steps)
                                             : rival_->Bound(inputs, domain, limits, side);
    run_steps_ = outcome.steps;
    steps_ += outcome.steps * (domain.planes() == 1 ? 1 : kBoundedCost);
    return outcome;
  } catch (const LimitReached& limit) {
    if (allowance > most && most < limits_.max_steps && !is_late() && Cost() < kLeastSampled) {
      most_whole_steps_ = INT64_MAX;
      return Run(inputs, domain, allowance, first);
    }
    if ((allowance >= most && (allowance == INT64_MAX || most == limits_.max_steps)) || is_late()) {
      has_given_up_ = most < limits_.max_steps;
      throw LimitReached((of_after ? after : before).module.source + " was given up: " + limit.what());
    }
    steps_ += limits.max_steps / 4;
    return std::nullopt;
  }
}

std::optional<Finding> PairRunner::Judge(const interpreter::Inputs& inputs, interpreter::Domain& domain,
                                         Allowance allowance) {
  std::optional<Outcome> first = Run(inputs, domain, allowance.before, nullptr);
  if (!first) return std::nullopt;
  // Generated code may evaluate both sides of a Select.
  if (rival_ && !first->fault) first->fault = std::move(first->eager_fault);
  if (first->fault && (!first->fault->is_raised_error || rival_))
    return Finding{.status = Finding::Status::kExcluded, .fault = std::move(first->fault)};
  std::optional<Outcome> second = Run(inputs, domain, allowance.after, &*first);
  if (!second) return std::nullopt;
  Finding finding = Compare(*first, *second, mode_, contract_);
  finding.stores = std::move(first->stores);
  // Generated code does not tell which of its stores ran.
  if (!rival_) finding.stores.append_range(second->stores);
  return finding;
}

std::optional<Finding> PairRunner::Judge(const interpreter::Inputs& inputs, Allowance allowance) {
  // Most pairs give the same bits. Only one that does not needs the bounds, which cost several times as much.
  interpreter::Domain concrete;
  std::optional<Finding> finding = Judge(inputs, concrete, allowance);
  if (finding && needs_bounds_ && finding->status > Finding::Status::kExcluded) {
    is_bitwise_ = false;
    interpreter::BoundedDomain bounded(mode_, rival_ ? rival_->accuracy() : interpreter::Accuracy());
    finding = Judge(inputs, bounded, {});
  }
  return finding;
}

std::optional<Finding> PairRunner::Judge(const Trial& trial, Allowance allowance) {
  const int64_t start = steps_;
  const interpreter::Inputs inputs = space.Build(trial);
  RequireSameLayouts(inputs, after_params_);
  for (size_t i = 0; i < trial.symbols.size(); ++i) sizes_[space.symbols()[i].var->name] = trial.symbols[i];
  sample_ = trial.sample.has_value();
  const auto is_serial = [](const Threading& side) {
    return side.reading == interpreter::Reading::kSchedule && !side.prefers_lockstep;
  };
  const std::array<Sampled, 2> sides{{{before, is_serial(threading_.before)}, {after, is_serial(threading_.after)}}};
  const auto same_blocks = sample_ ? ChooseSameBlocks(sides[0], sides[1], sizes_, *trial.sample) : std::nullopt;
  if (sample_) windows_ = same_blocks ? *same_blocks : ChooseSample(sides[0], sides[1], sizes_, *trial.sample);
  // Its loops promise more work than it may do. A condition may still spare it that, so it gets a short try.
  if (!sample_ && allowance.before != INT64_MAX &&
      Cost() * kLeastStepsEachStore > static_cast<double>(allowance.before))
    allowance.before /= kShortTry;
  steps_ += 4000;
  for (const interpreter::Storage& storage : inputs.storages) steps_ += storage.cells > 1 << 20 ? 0 : 4 * storage.cells;
  std::optional<Finding> finding;
  if (in_lockstep_[0] || in_lockstep_[1]) {
    try {
      const Lockstep lockstep(tries_lockstep_);
      finding = Judge(inputs, allowance);
    } catch (const Unsupported&) {
      finding = Finding{Finding::Status::kUnjudgeable};
    }
    if (finding && finding->status != Finding::Status::kAgree && finding->status != Finding::Status::kInconclusive &&
        !IsDear(finding->kind)) {
      const Finding::Status status = finding->status;
      finding = Judge(inputs, allowance);
      if (finding && finding->status != status) std::ranges::for_each(in_lockstep_, [](auto& side) { side.reset(); });
    }
  } else {
    finding = Judge(inputs, allowance);
  }
  if (same_blocks && finding && finding->status == Finding::Status::kAgree && finding->is_lopsided)
    finding = {
        Finding::Status::kUnjudgeable, {}, "only in which cells a block stores to, and another may make up for it"};
  last_steps_ = steps_ - start;
  return finding;
}

std::optional<PairRunner::Outcomes> PairRunner::RunBoth(const interpreter::Inputs& inputs, interpreter::Domain& domain,
                                                        int64_t max_steps) {
  RequireSameLayouts(inputs, after_params_);
  sample_ = false;
  const int64_t start = steps_;
  const auto run = [&]() -> std::optional<Outcomes> {
    std::optional<Outcome> first = Run(inputs, domain, max_steps, nullptr);
    std::optional<Outcome> second = !first         ? std::nullopt
                                    : first->fault ? Outcome{}
                                                   : Run(inputs, domain, max_steps, &*first);
    steps_ = start;
    return second ? std::optional(Outcomes{std::move(*first), std::move(*second)}) : std::nullopt;
  };
  try {
    const Lockstep lockstep(tries_lockstep_);
    std::optional<Outcomes> outcomes = run();
    if (!outcomes || !(outcomes->before.fault || outcomes->after.fault) || (!in_lockstep_[0] && !in_lockstep_[1]))
      return outcomes;
  } catch (const Unsupported&) {
    if (!in_lockstep_[0] && !in_lockstep_[1]) throw;
  }
  return run();
}

std::optional<Outcome> PairRunner::RunAlone(bool of_after, const interpreter::Inputs& inputs,
                                            interpreter::Domain& domain) {
  RequireSameLayouts(inputs, after_params_);
  sample_ = false;
  const Lockstep lockstep(tries_lockstep_);
  const Outcome none;
  try {
    return Run(inputs, domain, INT64_MAX, of_after ? &none : nullptr);
  } catch (const LimitReached&) {
    return std::nullopt;
  }
}

Finding PairRunner::Replay(const Trial& trial) {
  const int lanes = limits_.max_lanes;
  if (last_steps_ < kAffordableSerially) limits_.max_lanes = 1;
  Finding finding = *Judge(trial, {});
  limits_.max_lanes = lanes;
  return finding;
}

PairRunner::Outcomes PairRunner::Listen(const interpreter::Inputs& inputs, interpreter::StoreListener& to_before,
                                        interpreter::StoreListener& to_after, bool has_deadline) {
  RequireSameLayouts(inputs, after_params_);
  interpreter::Domain concrete;
  interpreter::RunOptions limits = limits_;
  if (!has_deadline) limits.deadline = interpreter::RunOptions().deadline;
  limits.listener = &to_before;
  limits.windows = sample_ ? windows_.data() : nullptr;
  Outcome first = before_interpreter_.Run(inputs, concrete, limits);
  limits.listener = &to_after;
  limits.model = &first.trace;
  limits.windows = sample_ ? &windows_[1] : nullptr;
  const bool is_undefined = first.fault && !first.fault->is_raised_error;
  Outcome second = is_undefined ? Outcome{} : after_interpreter_.Run(inputs, concrete, limits);
  return {std::move(first), std::move(second)};
}

std::expected<PairRunner::Outcomes, std::string> PairRunner::TryToListen(const interpreter::Inputs& inputs,
                                                                         interpreter::StoreListener& to_before,
                                                                         interpreter::StoreListener& to_after) {
  try {
    return Listen(inputs, to_before, to_after, true);
  } catch (const LimitReached& limit) {
    return std::unexpected(limit.what());
  } catch (const Unsupported& construct) {
    return std::unexpected(std::string("cannot model ") + construct.what());
  }
}

}  // namespace tircheck::verifier
