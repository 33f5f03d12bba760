// Turns the primitives applied to one schedule into the steps that are to be judged.
#pragma once

#include "gate/step.h"

namespace tircheck::gate {

class ScheduleWatcher {
 public:
  explicit ScheduleWatcher(SnapshotPtr start) : latest_(std::move(start)) {}

  /// The module is now `result`. `primitive` is empty for changes that were not seen one by one, and `obstacle` says
  /// why the change cannot be judged, if it cannot.
  void Apply(const std::string& primitive, const SnapshotPtr& result, Terms terms, const std::string& obstacle);
  /// Hands over all that was done since the last call, in as few steps as the primitives' contracts allow.
  std::vector<Step> Take();

 private:
  SnapshotPtr latest_;
  std::vector<Step> steps_;
};

}  // namespace tircheck::gate
