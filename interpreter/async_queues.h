// The asynchronous stores that have not been waited for.
//
// Their values are stored at once. But each destination stays pending until its thread waits for the group that holds
// it, and to touch it before then is a race.
#pragma once

#include <map>

#include "interpreter/thread_races.h"

namespace tircheck::interpreter {

class AsyncQueues {
 public:
  void Issue(int64_t queue, const std::shared_ptr<Shadow>& shadow, const Touch& touch, uint32_t time);
  /// Each running thread closes a group.
  void Commit(int64_t queue, const Index& running);
  /// Each running thread waits until at most `allowed` of its groups are pending.
  void Wait(ThreadRaces& races, int64_t queue, const Index& running, const Index& allowed);
  /// Completes everything, as the end of a block does.
  void Drain(ThreadRaces& races);
  void Clear() { queues_.clear(); }

 private:
  struct Copy {
    std::shared_ptr<Shadow> shadow;
    /// Its mask has the lanes that are still pending.
    Touch touch;
    uint32_t time;
    /// For each thread, how many groups it had closed before.
    Index group;
  };
  struct Queue {
    Index closed = {};
    std::vector<Copy> copies = {};
  };

  /// Returns whether no lane is left.
  static bool Complete(ThreadRaces& races, Copy& copy, const Index& threads);

  std::map<int64_t, Queue> queues_;
};

}  // namespace tircheck::interpreter
