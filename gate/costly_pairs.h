// A pass that schedules, such as DLight's, gives the pair that its schedule has just given, under other attributes.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "ir/module.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck::gate {

/// The last few pairs that passed and took long. Several threads may use it at once.
class CostlyPairs {
 public:
  struct Pair {
    /// Each holds one function and all that it calls.
    ir::Module before;
    ir::Module after;
    Options options;
  };

  /// The verdict on a pair that means the same and owes the same.
  std::optional<Verdict> Find(const Pair& pair);
  void Add(Pair pair, const Verdict& verdict, double seconds);

 private:
  std::mutex mutex_;
  std::deque<std::pair<Pair, Verdict>> pairs_;
};

}  // namespace tircheck::gate
