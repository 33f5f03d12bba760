// A pass that schedules, such as DLight's, does what its schedule has just been judged to do, in one pair or in
// several.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "ir/module.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck::gate {

/// The latest pairs of schedules that passed. Several threads may use it at once.
class RecentSchedules {
 public:
  struct Pair {
    /// Each holds one function and all that it calls.
    ir::Module before;
    ir::Module after;
    Options options;
  };

  /// The weakest verdict of a chain of them that leads from `before` to `after`, if they owe what the pair does.
  std::optional<Verdict> Find(const Pair& pair);
  /// It is found only after the next Publish, so that no verdict depends on which thread was first.
  void Add(const std::string& key, Pair pair, const Verdict& verdict);
  void Publish();

 private:
  struct Link {
    Pair pair;
    Verdict verdict;
    /// Of `after`. It spares most comparisons.
    uint64_t signature;
  };

  std::mutex mutex_;
  std::deque<Link> pairs_;
  std::map<std::string, Link> unpublished_;
};

}  // namespace tircheck::gate
