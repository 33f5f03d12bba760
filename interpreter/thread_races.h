// Finds races between GPU threads, for every interleaving at once.
//
// Threads run in lockstep and blocks in order, and each access is checked against the earlier ones that no barrier
// orders before it. If none conflicts, every interleaving reads the same values, and so makes the same accesses.
//
// A store of the value that a cell holds already conflicts with just what a load does, and is remembered as one. It
// also lets its own thread read that value safely, as in a halo that each thread recomputes.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "interpreter/shadow.h"

namespace tircheck::interpreter {

/// One bit for each ir::Space.
using SpaceSet = uint8_t;
constexpr SpaceSet SetOf(ir::Space space) { return static_cast<SpaceSet>(1 << static_cast<int>(space)); }
constexpr SpaceSet kAllSpaces =
    SetOf(ir::Space::kGlobal) | SetOf(ir::Space::kShared) | SetOf(ir::Space::kSharedDyn) | SetOf(ir::Space::kWarp);

class ThreadRaces {
 public:
  /// An earlier access that the present one races with.
  struct Clash {
    enum class Kind : uint8_t { kRead, kWrite, kAtomic, kPending };
    Kind kind;
    int site;
    int thread;
    int64_t block;
    /// The lane of the present access, out of `width`.
    int lane = 0;
    int width = 1;
  };

  struct Manner {
    bool is_atomic = false;
    /// A store that completes later, or a load in the scope of such stores.
    bool is_async = false;
  };

  /// In the spaces of `free`, the threads of a block run free. Elsewhere they are in lockstep, and cannot race.
  void Start(SpaceSet free);
  bool IsFree(ir::Space space) const { return (free_ & SetOf(space)) != 0; }
  void Tolerate() { free_ = 0; }

  void BeginLaunch(int threads, int warp_size);
  void EndLaunch();
  void BeginBlock();
  void Barrier();
  /// Among the running threads of each warp.
  void WarpBarrier(const Index& running);
  /// Parts the asynchronous stores so far from later ones.
  void Commit() { commit_time_ = Tick(); }
  uint32_t now() const { return now_; }

  std::optional<Clash> Read(const std::shared_ptr<Shadow>& shadow, const Touch& touch, Manner manner);
  /// `changes` has an entry for each of an equal run of lanes.
  std::optional<Clash> Write(const std::shared_ptr<Shadow>& shadow, const Touch& touch,
                             const std::vector<uint8_t>& changes, Manner manner);
  /// The asynchronous store that was made at `time` lands now, in the lanes of its mask.
  void Complete(Shadow& shadow, const Touch& touch, uint32_t time);

 private:
  class Rules;

  uint32_t Tick();
  void Prepare(Shadow& shadow, const Touch& touch);
  /// Whether no two threads share a byte of it.
  bool IsDisjoint(const Touch& touch, int width);
  void Defer(const std::shared_ptr<Shadow>& shadow, Shadow::Deferred access);
  /// Records the deferred accesses that could conflict with this one, or all if it is null.
  void Flush(Shadow& shadow, const Touch* touch, bool is_store);
  std::optional<Clash> Record(Shadow& shadow, const Touch& touch, const std::vector<uint8_t>& changes, uint32_t time,
                              Manner manner);
  template <typename Visit>
  std::optional<Clash> ForEachUnit(const Shadow& shadow, const Touch& touch, int least_width, Visit visit);

  SpaceSet free_ = 0;
  int threads_ = 1;
  int warp_shift_ = 5;
  uint32_t now_ = 1;
  uint32_t launch_time_ = 1;
  uint32_t block_time_ = 1;
  uint32_t barrier_time_ = 1;
  uint32_t commit_time_ = 1;
  /// For each thread, the time of its last warp barrier.
  std::vector<uint32_t> warp_times_ = {0};
  /// When each block of this launch began.
  std::vector<uint32_t> block_times_;
  std::vector<std::shared_ptr<Shadow>> deferring_;
  /// The answers of IsDisjoint, by a hash of the question.
  std::unordered_map<uint64_t, bool> disjoint_;
  std::vector<Word> positions_;
  std::vector<Word> active_;
};

}  // namespace tircheck::interpreter
