// Judges the steps of one process, a function at a time, and writes the verdicts to its session's journal.
#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <set>
#include <span>
#include <unordered_map>

#include "gate/baseline.h"
#include "gate/recent_schedules.h"
#include "gate/session.h"
#include "gate/step.h"
#include "gate/verdict_cache.h"

namespace tircheck::gate {

/// Several threads may use it at once.
class Gate {
 public:
  /// Throws InputError.
  explicit Gate(Session session);

  const Session& session() const { return session_; }
  /// Returns the entries that fail the gate. Throws InputError if it cannot write them.
  std::vector<Entry> Judge(const std::vector<Step>& steps, const std::string& test);

 private:
  /// A verdict, with the pair that it is about.
  struct Finding {
    Entry entry;
    SnapshotPtr before = nullptr;
    SnapshotPtr after = nullptr;
  };

  /// In the order of the steps.
  std::vector<Finding> JudgeTrees(std::span<const Step> steps);
  std::vector<Finding> JudgeTree(const Step& step);
  std::vector<Finding> JudgeSchedule(const Step& schedule);
  /// The first primitive after which that function is refuted.
  Finding Bisect(const Step& schedule, Finding whole);
  std::vector<Finding> JudgeDefinitions(const Step& step);
  /// One finding for each function that the step changed, or for the one that is named.
  std::vector<Finding> JudgePair(const Step& step, const std::string& only_function = "");
  std::vector<Entry> JudgeFunctions(const Step& step, const Options& common);
  /// Empty unless the cache has them, and none would now fail.
  std::optional<std::vector<Entry>> Recall(const std::string& key) const;
  bool Fails(const Entry& entry) const;
  Entry Remember(const std::string& key, const std::function<Entry()>& judge);
  Entry EntryOf(const std::string& key, const Options& options, Verdict verdict, double seconds,
                const std::string& program = "") const;
  bool Selects(const Step& step) const;
  bool Selects(const std::string& function) const;
  std::filesystem::path FolderOf(const Entry& entry) const;

  Session session_;
  Baseline baseline_;
  VerdictCache cache_;
  RecentSchedules recent_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_future<Entry>> judged_;
  std::set<std::string> journaled_;
};

}  // namespace tircheck::gate
