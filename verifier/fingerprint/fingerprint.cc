#include "verifier/fingerprint/fingerprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "interpreter/symbolic/field_domain.h"
#include "interpreter/symbolic/tree_domain.h"
#include "ir/error.h"
#include "verifier/fingerprint/straighten.h"

namespace tircheck::verifier {
namespace {

using interpreter::Allocation;
using interpreter::Mix;
using interpreter::Outcome;

interpreter::Inputs SymbolicInputs(const InputSpace& space, const std::vector<Word>& symbols, uint64_t seed) {
  interpreter::Inputs inputs =
      space.Build({symbols, std::vector(space.slots().size(), Contents{.style = Style::kZero}), {}, seed});
  for (size_t i = 0; i < space.slots().size(); ++i) {
    if (space.slots()[i].fixed) continue;
    inputs.storages[i].fill = [key = Mix(seed, i)](int64_t first, int64_t count, Word* words) {
      for (int64_t k = 0; k < count; ++k) words[k] = interpreter::ToSymbol(Mix(key, first + k));
    };
  }
  for (size_t i = 0; i < space.params().size(); ++i) {
    const ir::Var& var = space.params()[i].var;
    if (var && var->type.is_float() && !space.symbols()[*space.Find(*var)].fixed)
      inputs.arguments[i].value = interpreter::ToSymbol(Mix(seed, ~i));
  }
  return inputs;
}

bool HaveSameFormulas(interpreter::FieldDomain& domain, Outcome& before, Outcome& after) {
  for (size_t i = 0; i < before.storages.size(); ++i) {
    Allocation& a = *before.storages[i];
    Allocation& b = *after.storages[i];
    if (!a.was_written && !b.was_written) continue;
    std::vector<int64_t> pages;
    std::ranges::set_union(a.Pages(), b.Pages(), std::back_inserter(pages));
    for (const int64_t page : pages) {
      const int64_t end = std::min((page + 1) << Allocation::kPageShift, a.total_cells());
      for (int64_t cell = page << Allocation::kPageShift; cell < end; ++cell) {
        if (!domain.Refines(a.type(), a.Get(cell), b.Get(cell))) return false;
      }
    }
  }
  return before.return_type.is_void() || (before.return_type == after.return_type &&
                                          domain.Refines(before.return_type, before.returned, after.returned));
}

}  // namespace

struct Fingerprints::Rewritten {
  Rewritten(std::array<ir::Module, 2> sides, const PairRunner& given, const Options& options)
      : modules(std::move(sides)),
        before(modules[0], *modules[0].Find(given.before.entry.name)),
        after(modules[1], *modules[1].Find(given.after.entry.name)),
        runner(before, after, given.space, options, false) {}

  std::array<ir::Module, 2> modules;
  Subject before;
  Subject after;
  PairRunner runner;
};

Fingerprints::Fingerprints(PairRunner& runner, const Options& options) : given_(runner), options_(options) {}
Fingerprints::~Fingerprints() = default;

bool Fingerprints::Rewrite(bool with_conversions) {
  const Straightening wanted{branches_on_data_, with_conversions};
  std::optional<ir::Module> before = Straighten(given_.before.module, wanted);
  std::optional<ir::Module> after = Straighten(given_.after.module, wanted);
  if (!before && !after) return false;
  rewritten_ = std::make_unique<Rewritten>(
      std::array{before.value_or(given_.before.module), after.value_or(given_.after.module)}, given_, options_);
  return true;
}

std::optional<PairRunner::Outcomes> Fingerprints::Run(const std::vector<Word>& symbols, interpreter::Domain& domain) {
  const auto refuse = [&](std::string obstacle) {
    obstacle_ = std::move(obstacle);
    is_runnable_ = false;
    return std::nullopt;
  };
  if (options_.aliasing && !given_.before.entry.is_noalias()) return refuse("the parameters may overlap");
  inputs_ = SymbolicInputs(given_.space, symbols, Mix(options_.seed, domain.planes()));
  std::optional<PairRunner::Outcomes> outcomes;
  try {
    outcomes = (rewritten_ ? rewritten_->runner : given_).RunBoth(inputs_, domain, OptionalSteps(options_));
  } catch (const interpreter::NeedsValue& use) {
    if (!std::exchange(branches_on_data_, true) && Rewrite(false)) return Run(symbols, domain);
    return refuse(fmt::format("{} depends on the data", use.what()));
  } catch (const interpreter::LimitReached&) {
    outcomes.reset();
  }
  if (!outcomes) return refuse("it is too large to run on symbols");
  is_runnable_ = AreSound(outcomes->before, outcomes->after);
  return is_runnable_ ? std::move(outcomes) : std::nullopt;
}

bool Fingerprints::AreSound(const Outcome& before, const Outcome& after) {
  const auto refuse = [&](std::string obstacle) {
    obstacle_ = std::move(obstacle);
    return false;
  };
  // What `before` does wrong here it may do only on some inputs, so that excuses nothing.
  if (before.fault || after.fault || after.eager_fault || after.misaligned || after.mislaunched ||
      (after.discontiguous && !before.discontiguous) || (before.raced && branches_on_data_))
    return refuse("it could not be shown to be defined on all data");
  if (before.exposed_address || after.exposed_address) return refuse("it turns a pointer into a number");
  return true;
}

Verdict Fingerprints::Proof(const std::vector<Word>& symbols, FloatMode floats, std::string reason) const {
  Verdict verdict{Verdict::Status::kProved, {}, "fingerprint", std::move(reason)};
  verdict.floats = floats;
  const InputSpace& space = given_.space;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const Symbol& symbol = space.symbols()[i];
    if (!space.IsFreeFloat(symbol)) verdict.fixed.push_back(symbol.Show(symbols[i]));
  }
  for (const Slot& slot : space.slots()) {
    if (slot.fixed) verdict.fixed.push_back(fmt::format("{} as in {}", slot.name, options_.inputs_file));
  }
  return verdict;
}

std::optional<Verdict> Fingerprints::ProveExact(const std::vector<Word>& symbols) {
  interpreter::TreeDomain domain(options_.seed);
  auto outcomes = Run(symbols, domain);
  if (!outcomes) return std::nullopt;
  auto& [before, after] = *outcomes;
  obstacle_ = "the two compute their results by different operations";
  if (Compare(before, after, FloatMode::kExact, {}).status != Finding::Status::kAgree) return std::nullopt;
  obstacle_ = "after does an operation on data that may be undefined, and before does not";
  if (!after.risks.AreAmong(before.risks)) return std::nullopt;
  return Proof(symbols, FloatMode::kExact, "every result comes from the same operations on the same inputs");
}

Verdict Fingerprints::RealProof(const std::vector<Word>& symbols) const {
  const bool has_floats = given_.needs_bounds();
  Verdict verdict = Proof(symbols, has_floats ? FloatMode::kReal : FloatMode::kExact,
                          "every result is the same formula of the inputs");
  if (has_floats) verdict.assumptions.emplace_back("every float that before computes is finite");
  return verdict;
}

std::optional<Verdict> Fingerprints::ProveLarge(const std::vector<Word>& symbols) {
  if ((given_.needs_bounds() && options_.floats == FloatMode::kExact) || options_.aliasing) return std::nullopt;
  inputs_ = SymbolicInputs(given_.space, symbols, Mix(options_.seed, 2));
  std::promise<Outcome*> first;
  std::future<Outcome*> first_result = first.get_future();
  // An outcome must end on the thread that made it, so the other thread only reads this one's, and waits for it.
  std::future<bool> agree = std::async(std::launch::async, [&] {
    PairRunner runner(given_.before, given_.after, given_.space, options_, false);
    interpreter::FieldDomain domain(options_.seed, INT64_MAX);
    std::optional<Outcome> after = runner.RunAlone(true, inputs_, domain);
    Outcome* before = first_result.get();
    return before && after && AreSound(*before, *after) && before->trace.empty() && after->trace.empty() &&
           HaveSameFormulas(domain, *before, *after) && after->risks.AreAmong(before->risks);
  });
  interpreter::FieldDomain domain(options_.seed, INT64_MAX);
  std::optional<Outcome> before;
  try {
    before = given_.RunAlone(false, inputs_, domain);
    first.set_value(before ? &*before : nullptr);
  } catch (...) {
    first.set_exception(std::current_exception());
  }
  try {
    return agree.get() ? std::optional(RealProof(symbols)) : std::nullopt;
  } catch (const interpreter::NeedsValue&) {
    return std::nullopt;
  }
}

std::optional<Verdict> Fingerprints::ProveReal(const std::vector<Word>& symbols) {
  const bool has_floats = given_.needs_bounds();
  if (!is_runnable_ || (has_floats && options_.floats == FloatMode::kExact)) return std::nullopt;
  Rewrite(true);
  for (const bool is_modest : {false, true}) {
    interpreter::FieldDomain domain(options_.seed, is_modest ? kModestInteger : INT64_MAX);
    auto outcomes = Run(symbols, domain);
    if (!outcomes) return std::nullopt;
    auto& [before, after] = *outcomes;
    if (!before.trace.empty() || !after.trace.empty()) return std::nullopt;
    is_delicate_ = domain.is_delicate() || !before.uninterpreted.empty() || is_modest;
    if (!HaveSameFormulas(domain, before, after)) {
      if (!is_modest) obstacle_ = "the two compute their results by different formulas, or in narrower types";
      return std::nullopt;
    }
    obstacle_ = "after does an operation on data that may be undefined, and before does not";
    if (after.risks.AreAmong(before.risks)) {
      Verdict verdict = RealProof(symbols);
      if (is_modest) verdict.assumptions.push_back(ModestIntegers());
      return verdict;
    }
    if (options_.strict_overflow) break;
  }
  return std::nullopt;
}

}  // namespace tircheck::verifier
