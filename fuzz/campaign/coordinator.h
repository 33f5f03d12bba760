// Hands out a campaign's cases and reductions, and stores what comes back.
//
// What a campaign finds depends on its seed alone: results are stored in the order of their cases, a batch is steered
// only by those in the first half of all before it, and the failures of a group are settled one after another.
#pragma once

#include "fuzz/campaign/pool.h"
#include "fuzz/campaign/store.h"

namespace tircheck::fuzz {

class Coordinator {
 public:
  /// `model` has what all tasks share. The campaign ends at `most_cases` in all.
  Coordinator(Store& store, Pool& pool, Task model, std::vector<std::string> corpus, uint64_t most_cases);

  /// Does a fraction of a second's work. Unless it `explores`, it only finishes what is begun. Returns whether there
  /// is more to do. Throws InputError.
  bool Advance(bool explores);

 private:
  void Submit(Task task);
  void SubmitBatch();
  void SettleSuspects(size_t room);
  void Receive(const Parcel& parcel);

  Store& store_;
  Pool& pool_;
  Task model_;
  std::vector<std::string> corpus_;
  uint64_t most_cases_;
  uint64_t batch_size_;
  /// The numbers of the first case that is not stored, and of the first that is not handed out.
  uint64_t stored_;
  uint64_t issued_;
  int64_t next_id_ = 0;
  std::map<int64_t, Task> running_;
  std::vector<Parcel> unsent_;
  /// By their first case: results that wait for earlier ones.
  std::map<uint64_t, Result> early_;
};

}  // namespace tircheck::fuzz
