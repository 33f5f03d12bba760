#include "gate/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ranges>

#include "gate/omissions.h"
#include "ir/error.h"
#include "ir/names.h"
#include "ir/text.h"
#include "report/files.h"
#include "report/json.h"
#include "report/replay.h"
#include "report/terminal.h"
#include "verifier/check.h"
#include "verifier/contract.h"
#include "verifier/subject.h"
#include "worker/parallel.h"

namespace tircheck::gate {
namespace {

using Status = Verdict::Status;
using verifier::PlainName;

/// That function, and all that it calls.
ir::Module Closure(const ir::Module& module, const ir::Function* root) {
  if (!root || module.functions.size() == 1) return module;
  ir::Module closure{.source = module.source, .fixes_vscale = module.fixes_vscale};
  for (const ir::Function* function : module.Reach(*root)) closure.functions.push_back(*function);
  return closure;
}

std::string DigestOf(const ir::Module& closure, const Snapshot& snapshot) {
  return Join(closure.functions, " ", [&](const ir::Function& function) {
    return fmt::format("{}={}", function.name, snapshot.digests().at(function.name));
  });
}

std::string DigestOf(const Snapshot& snapshot) {
  return Join(snapshot.digests(), " ", [](const auto& item) { return fmt::format("{}={}", item.first, item.second); });
}

std::string KeyOf(const Step& step, const std::string& was, const std::string& is, Options options) {
  options.preconditions_file.clear();
  return Hash(fmt::format("{} {} {} {}", report::ReplayCommand(was, is, options), step.obstacle, step.before->context(),
                          step.after->context()));
}

/// A pass's maps apply to the functions that have such parameters.
std::map<std::string, std::string> RemapsFor(const ir::Function& function, const Terms& terms) {
  std::map<std::string, std::string> remaps;
  ir::Names names;
  for (const ir::Param& param : function.params) {
    const auto map = terms.remaps.find(names.Take(param.name()));
    if (map != terms.remaps.end()) remaps.insert(*map);
  }
  return remaps;
}

Verdict Check(const ir::Module& before, const ir::Module& after, const Options& options) {
  try {
    return check(before, after, options);
  } catch (const std::exception& error) {
    // The watched program must go on, whatever is wrong with one pair.
    return {.reason = error.what()};
  }
}

bool IsRefuted(const auto& finding) { return finding.entry.status == Status::kRefuted; }

}  // namespace

Gate::Gate(Session session)
    : session_(std::move(session)),
      baseline_(session_.settings().updates_baseline ? "" : session_.settings().baseline),
      cache_(session_.settings()) {}

std::vector<Entry> Gate::Judge(const std::vector<Step>& steps, const std::string& test) {
  std::vector<Entry> failures;
  // A pass that schedules finds the verdicts of its schedules, which come first.
  const auto passes = std::ranges::find_if(steps, [](const Step& step) { return !step.pass.starts_with(kSchedule); });
  std::vector<Finding> findings = JudgeTrees({steps.begin(), passes});
  recent_.Publish();
  findings.append_range(JudgeTrees({passes, steps.end()}));
  std::vector<Entry> fresh;
  for (Finding& finding : findings) {
    Entry& entry = finding.entry;
    entry.test = test;
    if (entry.fails) {
      report::WriteFile(FolderOf(entry) / "before.json", finding.before->ToJson());
      report::WriteFile(FolderOf(entry) / "after.json", finding.after->ToJson());
      failures.push_back(entry);
    }
    const std::scoped_lock lock(mutex_);
    // Each test that meets a refutation is named.
    const bool names_test = entry.fails || entry.status == Status::kRefuted;
    if (journaled_.insert(entry.key + Join(entry.covers) + (names_test ? test : "")).second)
      fresh.push_back(std::move(entry));
  }
  session_.Append(fresh);
  return failures;
}

std::vector<Gate::Finding> Gate::JudgeTrees(std::span<const Step> steps) {
  std::vector<std::vector<Finding>> findings(steps.size());
  // ThreadSync comes late and is always run, so it would be left to one thread at the end.
  std::vector<size_t> order(std::from_range, std::views::iota(size_t{0}, steps.size()));
  std::ranges::stable_partition(order, [&](size_t i) { return verifier::ContractOf(steps[i].pass, "").synchronizes; });
  worker::ForEachInParallel(steps.size(), 0, [&](size_t i) { findings[order[i]] = JudgeTree(steps[order[i]]); });
  return findings | std::views::join | std::views::as_rvalue | std::ranges::to<std::vector>();
}

std::vector<Gate::Finding> Gate::JudgeTree(const Step& step) {
  const bool is_schedule = step.pass == kSchedule;
  if (is_schedule && Selects(step)) return JudgeSchedule(step);
  std::vector<Finding> findings = JudgeTrees(step.inner);
  // A pass may hand its helpers a program that is half made.
  if (!is_schedule)
    std::erase_if(findings, [](const Finding& finding) { return finding.entry.status == Status::kInvalid; });
  if (!Selects(step) || std::ranges::any_of(findings, IsRefuted<Finding>)) return findings;
  std::ranges::move(JudgePair(step), std::back_inserter(findings));
  if (step.definitions) std::ranges::move(JudgeDefinitions(step), std::back_inserter(findings));
  for (Entry& omission : RelaxOmissions(step)) {
    if (Selects(omission.function)) findings.push_back({std::move(omission)});
  }
  return findings;
}

std::vector<Gate::Finding> Gate::JudgeSchedule(const Step& schedule) {
  std::set<std::string> primitives = {kSchedule};
  for (const Step& primitive : schedule.inner) primitives.insert(primitive.pass);
  std::vector<Finding> findings = JudgePair(schedule);
  for (Finding& finding : findings) {
    if (IsRefuted(finding) && !schedule.inner.empty()) finding = Bisect(schedule, std::move(finding));
    finding.entry.covers.assign(primitives.begin(), primitives.end());
  }
  return findings;
}

Gate::Finding Gate::Bisect(const Step& schedule, Finding whole) {
  const std::string function = whole.entry.function;
  const auto refute = [&](const Step& step) -> std::optional<Finding> {
    std::vector<Finding> findings = JudgePair(step, function);
    return !findings.empty() && IsRefuted(findings[0]) ? std::optional(std::move(findings[0])) : std::nullopt;
  };
  const auto guilty = std::partition_point(schedule.inner.begin(), schedule.inner.end() - 1, [&](const Step& step) {
    return !refute({kSchedule, schedule.before, step.after});
  });
  if (std::optional<Finding> alone = refute(*guilty)) return *alone;
  // The difference needs the earlier primitives too, as when rounding adds up.
  return refute({guilty->pass, schedule.before, guilty->after}).value_or(std::move(whole));
}

std::vector<Gate::Finding> Gate::JudgeDefinitions(const Step& step) {
  // TVM's FuseTIR leaves the work to a helper.
  const std::string pass = step.pass == "FuseTIRInner" ? "FuseTIR" : step.pass;
  std::vector<Finding> findings =
      JudgePair({.pass = pass, .before = step.definitions, .after = step.after, .within = step.within});
  std::erase_if(findings, [](const Finding& finding) { return !finding.entry.omission.empty(); });
  return findings;
}

std::vector<Gate::Finding> Gate::JudgePair(const Step& step, const std::string& only_function) {
  const bool owes_change = verifier::ContractOf(step.pass, "").synchronizes;
  if (!owes_change && step.before->HasSamePrimFuncs(*step.after)) return {};
  Options options = session_.settings().options;
  options.pass = step.pass;
  options.function = only_function;
  options.stage = step.terms.stage;
  options.tolerance = step.terms.tolerance;
  options.remaps = step.terms.remaps;
  options.assumptions.append_range(step.terms.assumptions);
  options.allows_unused = options.observes_internals = options.keeps_evidence = true;
  // With the step as a whole in the cache, its modules need not be read.
  const std::string key = "step " + KeyOf(step, DigestOf(*step.before), DigestOf(*step.after), options) +
                          (step.definitions ? DigestOf(*step.definitions) : "");
  const bool is_whole = step.before->is_whole() && step.after->is_whole();
  std::optional<std::vector<Entry>> entries = is_whole ? Recall(key) : std::nullopt;
  if (!entries) cache_.Add(key, entries.emplace(JudgeFunctions(step, options)));
  std::vector<Finding> findings;
  for (Entry& entry : *entries) {
    entry.covers = step.within;
    findings.push_back({std::move(entry), step.before, step.after});
  }
  return findings;
}

std::vector<Entry> Gate::JudgeFunctions(const Step& step, const Options& common) {
  const auto unreadable = [&](const std::string& reason) -> std::vector<Entry> {
    return {EntryOf(Hash(step.pass + step.before->ToJson() + step.after->ToJson()), common, {.reason = reason}, 0)};
  };
  ir::Module before;
  ir::Module after;
  try {
    before = step.before->Read("before.json");
    after = step.after->Read("after.json");
  } catch (const Unsupported& construct) {
    return unreadable(std::string("cannot read ") + construct.what());
  } catch (const InputError& error) {
    return unreadable(error.what());
  }
  std::vector<Entry> entries;
  std::vector<std::function<void()>> tasks;
  for (const ir::Function* function : verifier::EntriesOf(before)) {
    const std::string& name = function->name;
    if (!Selects(name) || (!common.function.empty() && name != common.function)) continue;
    const ir::Function* counterpart = verifier::CounterpartOf(before, *function, after);
    if (function->global_symbol().empty() && !counterpart) continue;
    RecentSchedules::Pair pair{Closure(before, function), Closure(after, counterpart), common};
    const std::string was = DigestOf(pair.before, *step.before);
    const std::string is = DigestOf(pair.after, *step.after);
    if (was == is && !verifier::ContractOf(step.pass, "").synchronizes) continue;
    Options& options = pair.options;
    options.function = name;
    options.remaps = RemapsFor(*function, step.terms);
    tasks.emplace_back([&, counterpart, key = KeyOf(step, was, is, options), pair, position = tasks.size()] {
      entries[position] = Remember(key, [&] {
        const auto start = std::chrono::steady_clock::now();
        const std::optional<Verdict> known =
            step.obstacle.empty() ? recent_.Find(pair) : Verdict{.reason = step.obstacle};
        const Verdict verdict = known         ? *known
                                : counterpart ? Check(pair.before, pair.after, pair.options)
                                              : Check(before, after, pair.options);
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        recent_.Add(key, pair, verdict);
        return EntryOf(key, pair.options, verdict, taken.count(),
                       verdict.status == Status::kRefuted ? Baseline::Identify(pair.before) : "");
      });
    });
  }
  entries.resize(tasks.size());
  worker::ForEachInParallel(tasks.size(), 0, [&](size_t i) { tasks[i](); });
  for (Entry& omission : common.function.empty() ? PrimFuncOmissions(step, before, after) : std::vector<Entry>{}) {
    if (Selects(omission.function)) entries.push_back(std::move(omission));
  }
  return entries;
}

std::optional<std::vector<Entry>> Gate::Recall(const std::string& key) const {
  std::optional<std::vector<Entry>> entries = cache_.Find(key);
  return entries && std::ranges::any_of(*entries, [&](const Entry& entry) { return Fails(entry); }) ? std::nullopt
                                                                                                    : entries;
}

bool Gate::Fails(const Entry& entry) const {
  const Settings& settings = session_.settings();
  if (entry.status == Status::kRefuted) return !settings.updates_baseline && !baseline_.Has(entry);
  return settings.strict && entry.omission.empty() &&
         (entry.status == Status::kUnknown || entry.status == Status::kInvalid);
}

Entry Gate::Remember(const std::string& key, const std::function<Entry()>& judge) {
  std::packaged_task<Entry()> task([&] {
    const std::optional<std::vector<Entry>> cached = Recall(key);
    if (cached && cached->size() == 1) return cached->front();
    Entry entry = judge();
    cache_.Add(key, {entry});
    return entry;
  });
  std::unique_lock lock(mutex_);
  const auto [known, is_new] = judged_.try_emplace(key, task.get_future());
  const std::shared_future<Entry> entry = known->second;
  lock.unlock();
  if (is_new) task();
  return entry.get();
}

Entry Gate::EntryOf(const std::string& key, const Options& options, Verdict verdict, double seconds,
                    const std::string& program) const {
  Entry entry{.key = key,
              .pass = options.pass,
              .function = options.function,
              .status = verdict.status,
              .kind = std::string(verdict.kind ? NameOf(*verdict.kind) : ""),
              .reason = verdict.reason,
              .program = program};
  entry.fails = Fails(entry);
  verdict.function = options.function;
  report::Record record{.pass = options.pass, .verdict = std::move(verdict), .seconds = seconds};
  if (entry.fails) {
    record.before = FolderOf(entry) / "before.json";
    record.after = FolderOf(entry) / "after.json";
    record.replay = report::ReplayCommand(record.before, record.after, options);
  }
  if (entry.fails) report::WriteArrays(FolderOf(entry), record.verdict.evidence);
  entry.listings = std::move(record.verdict.evidence.listings);
  entry.text = report::Describe(record);
  if (entry.fails && !record.verdict.witness) entry.text += "  replay: " + record.replay + "\n";
  entry.json = report::ToJson(record);
  return entry;
}

bool Gate::Selects(const Step& step) const {
  const std::vector<std::string>& wanted = session_.settings().only_passes;
  const auto is_wanted = [&](const std::string& pass) {
    return std::ranges::contains(wanted, PlainName(pass), PlainName);
  };
  return wanted.empty() || is_wanted(step.pass) || std::ranges::any_of(step.within, is_wanted);
}

bool Gate::Selects(const std::string& function) const {
  const std::vector<std::string>& wanted = session_.settings().only_functions;
  return wanted.empty() || std::ranges::contains(wanted, function);
}

std::filesystem::path Gate::FolderOf(const Entry& entry) const {
  constexpr size_t kLongestName = 64;
  std::string name(PlainName(entry.pass).substr(0, kLongestName));
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return std::filesystem::path(session_.settings().save_folder) / (name + "-" + entry.key.substr(0, 10));
}

}  // namespace tircheck::gate
