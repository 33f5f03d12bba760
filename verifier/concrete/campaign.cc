// How many inputs are tried depends on the work that they take, counted in steps and not in time, so that a verdict
// is the same on every machine.
#include "verifier/concrete/campaign.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "ir/text.h"
#include "ir/visitor.h"
#include "verifier/concrete/shrink.h"
#include "verifier/concrete/trials.h"
#include "verifier/explain/explain.h"

namespace tircheck::verifier {
namespace {

using Status = Finding::Status;

/// Past this, only the trials that every pair gets are run.
constexpr int64_t kBudget = 2'000'000;
/// For finding a first input on which `before` is defined.
constexpr int64_t kSearchBudget = 300'000'000;
constexpr int kSearchAttempts = 4 * TrialSource::kLevels;
constexpr int kRepairs = 1024;
/// What a run at a large size may take beyond four times one at the first sizes.
constexpr int64_t kLargerSteps = 10'000'000;
constexpr int kSamples = 2;
/// The first trials have awkward sizes, sizes that fill tiles, and sizes of 1.
constexpr int kSizeTrials = 3;
/// The number of the first trial that seeks unrun stores, and how many in a row may find none.
constexpr int kFirstSmall = 1000;
constexpr int kFruitless = 12;

class Campaign {
 public:
  Campaign(PairRunner& runner, const Search& search, const Options& options)
      : options_(options),
        runner_(runner),
        search_(search),
        source_(runner.space, search.surveys[0], search.surveys[1], options,
                options.aliasing && !runner.before.entry.is_noalias()) {
    const InputSpace& space = runner.space;
    const auto& [survey, after_survey] = search.surveys;
    const bool has_symbols = std::ranges::any_of(space.symbols(), [](const Symbol& symbol) { return !symbol.fixed; });
    const bool has_slots = std::ranges::any_of(space.slots(), [](const Slot& slot) { return !slot.fixed; });
    // Sums and products that agree on two inputs nearly always agree on all.
    const bool is_varied = has_symbols || survey.is_value_sensitive || after_survey.is_value_sensitive ||
                           options.aliasing || options.floats == FloatMode::kExact;
    least_ = !has_symbols && !has_slots ? 1 : is_varied ? 8 : 2;
    most_ = least_ == 1 ? 1 : is_varied ? 400 : 8;
    if (search.samples) least_ = most_ = kSamples;
    if (options.screens_with > 0) least_ = most_ = std::min(least_, options.screens_with);
    budget_ = is_varied ? kBudget : kBudget / 8;
    ListStores(runner.before);
    if (!runner.has_rival()) ListStores(runner.after);
  }

  Verdict Run() {
    try {
      FindDefinedInput();
      const bool is_proved = home_ && !refutation_ && search_.agree_at && search_.agree_at(home_->symbols);
      if (is_proved) least_ = std::min(least_, kSizeTrials);
      for (int number = 1; home_ && !refutation_ && WantsTrial(number); ++number) RunTrial(number);
      if (home_ && !is_proved && options_.screens_with == 0) ReachStores();
      for (size_t i = 0; !refutation_ && !search_.samples && i < search_.suspects.size(); ++i)
        Try(search_.suspects[i], OptionalSteps(options_), OptionalSteps(options_));
      // Each costs next to nothing if the work grows with the size and is large, since it is then given up at once.
      const bool enlarges = home_ && !search_.samples && options_.screens_with == 0;
      for (const Trial& larger : enlarges ? source_.Enlarge(*home_) : std::vector<Trial>{}) {
        if (!refutation_) TryLarger(larger);
      }
    } catch (const interpreter::LimitReached& limit) {
      // Inputs that agreed earlier do not make it a pass: `after` may never end on this one.
      return {.reason = limit.what()};
    }
    return refutation_ ? *refutation_ : Conclude();
  }

 private:
  bool MaySearch() const {
    return runner_.steps() - first_step_ < (options_.screens_with > 0 ? kBudget / 8 : kSearchBudget);
  }

  bool WantsTrial(int number) const {
    const int64_t spent = runner_.steps() - search_steps_;
    const bool is_owed = number < least_ || (agreed_ == 0 && number < 16 && (!search_.samples || was_rounded_));
    return is_owed ? spent < (search_.samples ? 4 : 1) * OptionalSteps(options_) : number < most_ && spent < budget_;
  }

  std::optional<Trial> Propose(int number, int attempt, bool is_small = false) {
    std::optional<Trial> trial = source_.Propose(number, attempt, is_small);
    if (trial && search_.samples) trial->sample = number == 0 ? 0 : interpreter::Mix(options_.seed, number) | 2;
    return trial;
  }

  /// Returns whether `before` was defined on it.
  bool Try(const Trial& trial, int64_t before_steps, int64_t after_steps = INT64_MAX) {
    last_ = runner_.Judge(trial, {before_steps, after_steps});
    if (!last_) return false;
    if (last_->status == Status::kExcluded) {
      if (!first_excluded_) first_excluded_ = {trial, *last_->fault};
      ++excluded_;
      return false;
    }
    if (last_->status == Status::kAgree) {
      ++agreed_;
      compared_ += last_->compared;
      ran_.insert_range(last_->stores);
    }
    if (last_->status == Status::kInconclusive) ++inconclusive_;
    was_rounded_ = last_->compared > 0;
    if (last_->status == Status::kUnjudgeable) unjudgeable_ = last_->message;
    if (last_->status == Status::kDiffer) Refute(trial);
    return true;
  }

  /// Long sums of whole numbers saturate a softmax, which then hides all terms but the largest. Fractions do not, and
  /// they cost no more as long as the two give the same bits.
  void TryLarger(const Trial& trial) {
    const int64_t steps = 4 * run_steps_ + kLargerSteps;
    Trial fractional = trial;
    bool has_fractions = false;
    for (size_t i = 0; runner_.is_bitwise() && i < trial.contents.size(); ++i) {
      if (!runner_.space.slots()[i].type.is_float() || trial.contents[i].style != Style::kSmall) continue;
      fractional.contents[i].style = Style::kRandom;
      has_fractions = true;
    }
    Try(fractional, steps, steps);
    const bool is_open = last_ && (last_->status != Status::kAgree || !runner_.is_bitwise());
    if (has_fractions && is_open && !refutation_) Try(trial, steps, steps);
  }

  /// The same input without its large integers. Empty if that breaks an assumption.
  std::optional<Trial> Modest(Trial trial) const {
    for (Contents& contents : trial.contents) contents.is_modest = true;
    for (size_t i = 0; i < trial.symbols.size(); ++i) {
      const Symbol& symbol = runner_.space.symbols()[i];
      if (symbol.role != Symbol::Role::kScalar || !symbol.var->type.is_integer() || symbol.fixed) continue;
      trial.symbols[i] = Contents{.is_modest = true, .overrides = {{0, trial.symbols[i]}}}.Draw(symbol.var->type);
    }
    return runner_.space.Admits(trial.symbols) ? std::optional(trial) : std::nullopt;
  }

  void Refute(Trial trial) {
    const FaultKind kind = last_->kind;
    if (kind == FaultKind::kOverflow && !options_.strict_overflow) {
      const std::optional<Trial> modest = Modest(trial);
      const std::optional<Finding> finding = modest ? runner_.Judge(*modest, {}) : std::nullopt;
      if (!finding || finding->status != Status::kDiffer) {
        assumes_modest_integers_ = true;
        return;
      }
      trial = *modest;
      last_ = finding;
    }
    const Finding original = *last_;
    const Trial small =
        runner_.IsDear(kind) || options_.screens_with > 0 ? trial : Shrink(runner_, trial, original.kind);
    runner_.ExtendDeadline(options_);
    const Finding replayed = runner_.Replay(small);
    const bool stands = replayed.status == Status::kDiffer;
    refutation_ = stands
                      ? Explain(runner_, small, replayed, options_)
                      : Verdict{.reason = "a difference did not repeat when it was replayed; please report this pair"};
  }

  /// Redraws sizes and narrows values, and then mends single cells, until `before` is defined.
  void FindDefinedInput() {
    for (int attempt = 0; attempt < kSearchAttempts && MaySearch(); ++attempt) {
      // Level 1 comes first: it changes only values that feed addresses and the like. Then each level is tried with
      // the first sizes, and then with others.
      const int level = attempt < 2 ? 1 - attempt : attempt % TrialSource::kLevels;
      // Buffers with facts mostly bound loops, which makes even the first sizes dear.
      const bool has_facts = !runner_.space.constrained().empty();
      std::optional<Trial> trial = Propose(0, attempt < TrialSource::kLevels && !has_facts ? 0 : attempt,
                                           has_facts && attempt < TrialSource::kLevels);
      if (!trial) return;
      source_.Tame(*trial, level);
      const int64_t before = runner_.steps();
      bool is_defined = Try(*trial, attempt < TrialSource::kLevels ? INT64_MAX : kSearchBudget);
      const bool mends = attempt == 0 && !is_defined && last_ && last_->fault->kind == FaultKind::kAssertion;
      if (options_.screens_with > 0 && !is_defined && attempt == TrialSource::kLevels) return;
      if (!is_defined && options_.screens_with == 0 && (mends || attempt == kSearchAttempts - 1))
        is_defined = Mend(*trial);
      if (!is_defined) continue;
      home_ = std::move(trial);
      level_ = level;
      search_steps_ = before;
      trial_steps_ = runner_.last_steps();
      run_steps_ = runner_.run_steps();
      return;
    }
  }

  bool Mend(Trial& trial) {
    for (int repair = 0; repair < kRepairs && MaySearch(); ++repair) {
      if (!last_ || !source_.Repair(trial, *last_->fault, interpreter::Mix(options_.seed, repair))) return false;
      if (Try(trial, kSearchBudget)) return true;
    }
    return false;
  }

  /// Tries the input as it comes, then tamed, then with the sizes and scalars that are known to work.
  void RunTrial(int number) {
    const std::optional<Trial> wild = Propose(number, 0);
    if (!wild) return;
    const int64_t max_steps = 8 * trial_steps_ + 2 * kBudget;
    Trial trial = *wild;
    const bool is_tamed = source_.Tame(trial, level_);
    if (is_tamed && TrialSource::IsWild(number) && Try(*wild, max_steps)) return;
    if (Try(trial, max_steps)) return;
    const bool has_overrides =
        std::ranges::any_of(home_->contents, [](const Contents& contents) { return !contents.overrides.empty(); });
    if (trial.symbols == home_->symbols && !has_overrides) return;
    trial.symbols = home_->symbols;
    for (size_t i = 0; i < trial.contents.size(); ++i) trial.contents[i].overrides = home_->contents[i].overrides;
    Try(trial, max_steps);
  }

  /// Tries small inputs while some store has not run. Those that do real work may have been too dear so far.
  void ReachStores() {
    const int64_t end = runner_.steps() + 4 * kLargerSteps;
    bool samples = false;
    const auto is_unrun = [&](const auto& store) { return !ran_.contains(store.first); };
    for (int number = kFirstSmall, fruitless = 0; !refutation_ && fruitless < kFruitless; ++number) {
      if (runner_.steps() > end || std::ranges::none_of(stores_, is_unrun)) return;
      std::optional<Trial> trial = Propose(number, 0, true);
      if (!trial) return;
      source_.Tame(*trial, level_);
      // With so little to do, only the first blocks have any of it.
      trial->sample = samples ? std::optional<uint64_t>(1) : std::nullopt;
      const size_t known = ran_.size();
      Try(*trial, 4 * run_steps_ + kLargerSteps, 4 * run_steps_ + kLargerSteps);
      samples |= search_.samples && !last_;
      fruitless = ran_.size() > known ? 0 : fruitless + 1;
    }
  }

  void ListStores(const Subject& side) {
    for (const ir::Function* function : side.functions) {
      ir::ForEachStmt(function->body, [&](const ir::Stmt& stmt) {
        if (stmt->As<ir::Store>()) stores_.emplace_back(stmt.get(), &side);
      });
    }
  }

  Verdict Conclude() const {
    if (!unjudgeable_.empty()) return {.reason = "the runs differ, but " + unjudgeable_};
    if (agreed_ > 0) {
      Verdict verdict{Verdict::Status::kTested, {}, search_.samples ? "sampled" : "concrete"};
      verdict.reason =
          fmt::format("no difference on {}{}", Count(agreed_, "input"),
                      inconclusive_ == 0 ? "" : fmt::format(", and rounding left {} more inconclusive", inconclusive_));
      if (compared_ > 0) verdict.reason += fmt::format(", in a sample of {} in all", Count(compared_, "cell"));
      verdict.assumptions = runner_.space.constrained().Describe();
      if (assumes_modest_integers_) verdict.assumptions.push_back(ModestIntegers());
      verdict.stores = std::ssize(stores_);
      for (const auto& [store, side] : stores_) {
        if (!ran_.contains(store)) verdict.unrun.push_back(side->SceneOf(store, ""));
      }
      if (!verdict.unrun.empty() && first_excluded_)
        verdict.reason +=
            fmt::format("; before is undefined on {} more, as when: {}", excluded_, first_excluded_->second.message);
      return verdict;
    }
    if (inconclusive_ > 0) {
      return {.reason =
                  "every run was inconclusive: rounding could decide a comparison, or an external call may read "
                  "scratch memory"};
    }
    if (assumes_modest_integers_)
      return {.reason = "after overflows on every input tried, and all of them hold large integers"};
    if (!first_excluded_)
      return {Verdict::Status::kInvalid,
              {},
              "concrete",
              runner_.space.constrained().empty() ? "no sizes and scalars meet the assumptions"
                                                  : "no input was found that meets the preconditions"};
    const auto& [trial, fault] = *first_excluded_;
    Verdict verdict{Verdict::Status::kInvalid, fault.kind, "concrete"};
    verdict.reason = fmt::format("before {} on every input tried ({})",
                                 fault.is_raised_error ? "raises an error" : "is undefined", excluded_);
    verdict.witness = DescribeInput(runner_.space, trial);
    verdict.witness->before = runner_.before.SceneOf(fault.moment, fault.message);
    verdict.witness->rival = runner_.before.RivalOf(fault);
    verdict.witness->cell = fault.cell;
    Illustrate(runner_, trial, options_, verdict);
    return verdict;
  }

  const Options& options_;
  PairRunner& runner_;
  const Search& search_;
  /// The runner may have served an earlier campaign.
  int64_t first_step_ = runner_.steps();
  TrialSource source_;
  int least_;
  int most_;
  int64_t budget_;

  /// The first input on which `before` was defined, and the level to which it was tamed.
  std::optional<Trial> home_;
  int level_ = 0;
  int64_t search_steps_ = 0;
  int64_t trial_steps_ = 0;
  int64_t run_steps_ = 0;

  std::optional<Finding> last_;
  int agreed_ = 0;
  int64_t compared_ = 0;
  std::vector<std::pair<const ir::StmtNode*, const Subject*>> stores_;
  /// Those that ran on an input that agreed.
  std::unordered_set<const ir::StmtNode*> ran_;
  int excluded_ = 0;
  int inconclusive_ = 0;
  /// The last sample had cells to compare, so other values may yet decide it.
  bool was_rounded_ = false;
  std::string unjudgeable_;
  std::optional<std::pair<Trial, interpreter::Fault>> first_excluded_;
  bool assumes_modest_integers_ = false;
  std::optional<Verdict> refutation_;
};

}  // namespace

Verdict TestPair(PairRunner& runner, const Search& search, const Options& options) {
  return Campaign(runner, search, options).Run();
}

}  // namespace tircheck::verifier
