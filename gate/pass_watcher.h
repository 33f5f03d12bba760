// Turns one thread's calls of passes, which nest, into the steps that are to be judged.
#pragma once

#include <functional>

#include "gate/step.h"

namespace tircheck::gate {

class PassWatcher {
 public:
  /// `module` is the address of TVM's object. `take` is not called where the last pass's result serves.
  void Enter(const std::string& pass, Terms terms, const void* module, const std::function<SnapshotPtr()>& take);
  /// For the pass that was entered last.
  void Define(SnapshotPtr definitions) { open_.back().step.definitions = std::move(definitions); }
  void Leave(const void* module, const SnapshotPtr& result);
  /// How many passes have been entered and not left.
  size_t depth() const { return open_.size(); }
  /// Gives up the passes above that depth, which raised an error. What they ran before that is kept.
  void Unwind(size_t depth);
  /// For the schedules that a pass makes. They wait for its end, so that all can be judged at once.
  void Defer(std::vector<Step> schedules) { schedules_.append_range(std::move(schedules)); }
  /// Hands over the steps that are complete. A ThreadSync is held back unless `is_last`, since another may follow.
  std::vector<Step> Take(bool is_last);

 private:
  struct Frame {
    Step step;
    /// The module after the last pass that it ran.
    SnapshotPtr latest;
    const void* latest_address;
    /// Whether each pass that it ran started where the last one ended.
    bool is_chain = true;
  };

  void Add(Step step);
  /// Replaces a step by those that it ran.
  void Dissolve(Step step);

  std::vector<Frame> open_;
  std::vector<Step> schedules_;
  std::vector<Step> done_;
};

}  // namespace tircheck::gate
