#include "gate/conclusion.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "gate/baseline.h"
#include "gate/omissions.h"
#include "ir/text.h"
#include "report/pages/pages.h"
#include "report/terminal.h"
#include "verifier/contract.h"

namespace tircheck::gate {
namespace {

using Status = Verdict::Status;
using verifier::PlainName;

constexpr auto kColumns =
    std::to_array({Status::kProved, Status::kTested, Status::kRefuted, Status::kInvalid, Status::kUnknown});

bool IsDecided(const Entry& entry) { return entry.status != Status::kUnknown && entry.status != Status::kInvalid; }

std::vector<Entry> Distinct(std::vector<Entry> entries) {
  std::set<std::string> keys;
  std::erase_if(entries, [&](const Entry& entry) { return !keys.insert(entry.key).second; });
  return entries;
}

std::string Table(const std::vector<Entry>& entries) {
  std::map<std::string, std::map<Status, int>> counts;
  size_t width = std::string_view("pass").size();
  for (const Entry& entry : entries) {
    ++counts[entry.pass][entry.status];
    width = std::max(width, entry.pass.size());
  }
  const auto row = [&](const std::string& pass, const auto& cell) {
    return fmt::format("{:{}}{}\n", pass, width,
                       Join(kColumns, "", [&](Status status) { return fmt::format("{:>9}", cell(status)); }));
  };
  std::string text = row("pass", [](Status status) { return NameOf(status); });
  for (auto& line : counts) {
    text += row(line.first, [&](Status status) {
      const int count = line.second[status];
      return count == 0 ? "." : std::to_string(count);
    });
  }
  std::vector<report::Record> records;
  for (const Entry& entry : entries) records.push_back({.verdict = {.status = entry.status, .reason = entry.reason}});
  return text + "\n" + report::Summarize(records);
}

std::string DescribeFailure(const Entry& failure, const std::vector<Entry>& entries) {
  std::string text = failure.text;
  if (failure.status != Status::kRefuted) text += "  pass: " + failure.pass + "\n";
  for (const Entry& entry : entries) {
    if (entry.key == failure.key && !entry.test.empty()) text += "  test: " + entry.test + "\n";
  }
  return text + "\n";
}

std::vector<report::Row> RowsOf(const std::vector<Entry>& pairs, const std::vector<Entry>& entries) {
  std::vector<report::Row> rows;
  for (const Entry& pair : pairs) {
    report::Row& row =
        rows.emplace_back(report::RowOf(pair.json, pair.fails ? DescribeFailure(pair, entries) : pair.text));
    row.subject = pair.function;
    row.fails = pair.fails;
    row.listings = pair.listings;
  }
  return rows;
}

bool WasJudged(const std::string& pass, const std::vector<Entry>& entries) {
  return std::ranges::any_of(entries, [&](const Entry& entry) {
    return IsDecided(entry) && (PlainName(entry.pass) == PlainName(pass) ||
                                std::ranges::contains(entry.covers, PlainName(pass), PlainName));
  });
}

std::string SettleBaseline(const Settings& settings, const std::vector<Entry>& entries, bool is_complete) {
  if (settings.baseline.empty()) return "";
  if (settings.updates_baseline) {
    if (!is_complete) return fmt::format("{} was left as it is, since the run failed\n", settings.baseline);
    const auto count = static_cast<int64_t>(Baseline::Write(settings.baseline, entries));
    return fmt::format("{} now lists {}\n", settings.baseline, Count(count, "refutation"));
  }
  const auto known = std::ranges::count_if(
      Distinct(entries), [](const Entry& entry) { return entry.status == Status::kRefuted && !entry.fails; });
  return fmt::format("baseline: {} known, and {} of it not met in this run\n", Count(known, "refutation"),
                     Baseline(settings.baseline).CountAbsent(entries));
}

}  // namespace

Conclusion Conclude(const Session& session, bool ran_to_end) {
  size_t start = 0;
  std::vector<Entry> entries = session.Read(start);
  const std::string omissions = DescribeOmissions(entries);
  std::erase_if(entries, [](const Entry& entry) { return !entry.omission.empty(); });
  const std::vector<Entry> pairs = Distinct(entries);
  Conclusion conclusion;
  int refuted = 0;
  int undecided = 0;
  for (const Entry& pair : pairs) {
    if (!pair.fails) continue;
    ++(pair.status == Status::kRefuted ? refuted : undecided);
    conclusion.failures += DescribeFailure(pair, entries);
  }
  std::vector<std::string> faults;
  if (refuted > 0) faults.push_back(Count(refuted, "refutation"));
  if (undecided > 0) faults.push_back(Count(undecided, "undecided pair") + ", and it is strict");
  const auto of_pairs = std::ssize(faults);
  if (std::ranges::none_of(pairs, IsDecided)) faults.emplace_back("it checked nothing");
  for (const std::string& pass : session.settings().required_passes) {
    if (!WasJudged(pass, entries))
      faults.push_back(pass + " was never judged: it did not run, changed nothing, or gave only undecided pairs");
  }
  if (!faults.empty()) conclusion.status = refuted > 0 ? Conclusion::Status::kRefuted : Conclusion::Status::kUndecided;
  std::string& summary = conclusion.summary;
  if (!pairs.empty()) summary = Table(pairs);
  summary += omissions;
  for (const std::string& python : session.Absentees()) summary += "not watched: " + python + "\n";
  summary += SettleBaseline(session.settings(), entries, ran_to_end && faults.empty());
  summary += faults.empty() ? "the gate passed\n" : "the gate failed: " + Join(faults, "; ") + "\n";
  const report::PageFiles files{session.settings().junit_file, session.settings().html_file};
  if (!files.any()) return conclusion;
  std::vector<report::Row> rows = RowsOf(pairs, entries);
  for (const std::string& fault : faults | std::views::drop(of_pairs))
    rows.push_back({.verdict = "failed", .subject = "the gate", .text = fault + "\n", .fails = true});
  WritePages(files, "tircheck gate", summary, rows);
  return conclusion;
}

}  // namespace tircheck::gate
