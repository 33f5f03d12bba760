// Runs both sides of a pair on one input.
#pragma once

#include <expected>

#include "interpreter/interpreter.h"
#include "verifier/concrete/compare.h"
#include "verifier/concrete/input_space.h"
#include "verifier/concrete/rival.h"
#include "verifier/concrete/sampling.h"
#include "verifier/threading.h"

namespace tircheck::verifier {

/// The limits that a time limit sets. The deadline counts from now.
interpreter::RunOptions LimitsFor(const Options& options);

/// The steps that a run may take if the verdict can do without it.
int64_t OptionalSteps(const Options& options);

class PairRunner {
 public:
  /// A rival runs in the place of `after`. Throws Unsupported.
  PairRunner(const Subject& before_side, const Subject& after_side, const InputSpace& inputs, const Options& options,
             bool needs_bounds, Rival* rival = nullptr);

  const Subject& before;
  const Subject& after;
  const InputSpace& space;

  /// The steps after which a trial is not worth finishing.
  struct Allowance {
    int64_t before = INT64_MAX;
    int64_t after = INT64_MAX;
  };

  /// Empty if a side needs more than its allowance. Throws LimitReached past the limits of the whole check, and
  /// Unsupported.
  std::optional<Finding> Judge(const Trial& trial, Allowance allowance);
  struct Outcomes {
    interpreter::Outcome before;
    interpreter::Outcome after;
  };
  /// Empty if a side needs more steps. If `before` is undefined, `after` does not run.
  std::optional<Outcomes> RunBoth(const interpreter::Inputs& inputs, interpreter::Domain& domain, int64_t max_steps);
  /// Runs one side of a pair that makes no external call. Empty if the time limit is too short.
  std::optional<interpreter::Outcome> RunAlone(bool of_after, const interpreter::Inputs& inputs,
                                               interpreter::Domain& domain);
  /// Starts the time limit again, so that a witness that was found late can still be replayed.
  void ExtendDeadline(const Options& options) { limits_ = LimitsFor(options); }
  /// Judges it afresh, and one iteration at a time if that is affordable.
  Finding Replay(const Trial& trial);
  /// Runs both sides as the last trial ran, with no check for races and a listener on each. If `before` is undefined,
  /// `after` does not run. Without a deadline, it is for a trial on which both sides came to their end.
  Outcomes Listen(const interpreter::Inputs& inputs, interpreter::StoreListener& to_before,
                  interpreter::StoreListener& to_after, bool has_deadline = false);
  /// The same for any trial, under the time limit. An error is the reason why it could not.
  std::expected<Outcomes, std::string> TryToListen(const interpreter::Inputs& inputs,
                                                   interpreter::StoreListener& to_before,
                                                   interpreter::StoreListener& to_after);

  /// Whether whole runs are sure to be too slow, at the sizes that the program or the options fix.
  bool IsHuge() const;
  /// A whole run that needs more steps throws LimitReached, if its loops are large enough to be sampled.
  void LimitWholeRuns(int64_t steps) { most_whole_steps_ = steps; }
  /// Whether each run that fails in this way costs a new process, or a long wait.
  bool IsDear(FaultKind kind) const {
    return rival_ && (kind == FaultKind::kCrash || kind == FaultKind::kNontermination);
  }
  bool has_rival() const { return rival_ != nullptr; }
  bool has_given_up() const { return has_given_up_; }
  bool is_late() const { return std::chrono::steady_clock::now() > limits_.deadline; }
  /// Whether a side has floats or atomics.
  bool needs_bounds() const { return needs_bounds_; }
  /// Whether the two have given the same bits on every trial so far.
  bool is_bitwise() const { return is_bitwise_; }
  /// Of all runs so far, and of the last trial.
  int64_t steps() const { return steps_; }
  int64_t last_steps() const { return last_steps_; }
  /// Of the last run, without the cost of error bounds. An Allowance counts these.
  int64_t run_steps() const { return run_steps_; }

 private:
  double Cost() const { return std::max(CostOf(before, sizes_), CostOf(after, sizes_)); }
  std::optional<Finding> Judge(const interpreter::Inputs& inputs, Allowance allowance);
  std::optional<Finding> Judge(const interpreter::Inputs& inputs, interpreter::Domain& domain, Allowance allowance);
  /// Runs `before`, or given its outcome, `after`.
  std::optional<interpreter::Outcome> Run(const interpreter::Inputs& inputs, interpreter::Domain& domain,
                                          int64_t allowance, const interpreter::Outcome* first);

  std::vector<ir::Param> after_params_;
  Contract contract_;
  PairThreading threading_;
  interpreter::Interpreter before_interpreter_;
  interpreter::Interpreter after_interpreter_;
  /// For the sides that prefer it, until it has once made a difference.
  std::array<std::optional<interpreter::Interpreter>, 2> in_lockstep_;
  /// Those that the options fix, and then those of the last trial.
  Sizes sizes_;
  int64_t optional_steps_;
  int64_t most_whole_steps_ = INT64_MAX;
  /// Of the last trial.
  bool sample_ = false;
  std::array<interpreter::Windows, 2> windows_;
  bool tries_lockstep_ = false;
  bool has_given_up_ = false;
  bool is_bitwise_ = true;
  FloatMode mode_;
  bool needs_bounds_;
  Rival* rival_;
  interpreter::RunOptions limits_;
  int64_t steps_ = 0;
  int64_t last_steps_ = 0;
  int64_t run_steps_ = 0;
};

}  // namespace tircheck::verifier
