// What is remembered of the accesses to one allocation, to find races between threads.
#pragma once

#include <vector>

#include "interpreter/index.h"
#include "interpreter/paged.h"
#include "ir/threads.h"

namespace tircheck::interpreter {

/// One access, in 64 bits. Its time counts barriers and blocks, and starts at 1.
struct Stamp {
  static constexpr int kMaxThreads = 1 << 13;
  static constexpr int kMaxSites = 1 << 14;

  enum Flag : uint8_t {
    kAtomic = 1,
    /// Among the readers: it stored the value that the cell held already.
    kSilentWrite = 2,
    /// For the writer: an asynchronous store that has not been waited for.
    kPending = 2,
    /// For the writer, two bits: how far away a thread must be for it to be unordered with the last access that saw or
    /// stored another value. 0 if none is, 1 in another block, 2 in another warp, and 3 if any other thread is.
    kUnsettled = 4,
    /// For the writer: Shadow::echoes has an entry for the cell.
    kEchoed = 16,
  };

  uint32_t time;
  uint32_t thread : 13;
  /// Names the statement.
  uint32_t site : 14;
  uint32_t flags : 5;
};

/// Where the lanes of one access lie.
struct Touch {
  /// In units of `1 << position_shift` bytes, and confined to the mask.
  Index positions;
  Index mask;
  int position_shift;
  /// Of one lane.
  int bytes;
  /// Each lane starts at a multiple of this many bytes, which is at most `bytes`.
  int alignment;
  int site;

  Word first_byte() const { return positions.base << position_shift; }
  Word end_byte() const { return (positions.greatest() << position_shift) + bytes; }
};

struct Shadow {
  explicit Shadow(ir::Space memory) : space(memory) {}

  /// The threads of the present block that have stored to a cell what it held already.
  struct Echo {
    /// An entry from before the present block is stale.
    uint32_t first_time;
    /// Where in `echo_threads` their bits start.
    uint32_t place;
  };
  struct Span {
    Word first;
    Word end;

    bool Meets(const Touch& touch) const { return first < touch.end_byte() && touch.first_byte() < end; }
    bool operator==(const Span&) const = default;
  };

  ir::Space space;
  /// A unit is `1 << unit_shift` bytes: the narrowest access so far. Negative before the first.
  int unit_shift = -1;
  /// For each unit, the last store that changed it.
  Paged<Stamp> writers;
  /// For each unit, two readers that are as far apart as any: in warp, in block, in grid.
  Paged<std::array<Stamp, 2>> readers;
  Paged<Echo> echoes;
  std::vector<uint64_t> echo_threads;
  /// Hashes of accesses that need no check while the time stands still, such as those of an accumulator. Each of
  /// their cells has been changed twice by its thread, so that any other access to it races with that store already.
  std::array<uint64_t, 64> settled = {};

  // Most accesses to a block's own memory meet no conflicting one before the next barrier. So they are only listed,
  // and reach `writers` and `readers` when such an access comes near them.

  struct Deferred {
    Touch touch;
    uint32_t time;
    /// Empty for a load.
    std::vector<uint8_t> changes = {};
  };
  std::vector<Deferred> deferred;
  /// What was stored since the barrier at time `window`, and what was loaded and is not deferred.
  std::vector<Span> stored;
  std::vector<Span> loaded;
  uint32_t window = 0;
  /// The destinations of the copies that are pending.
  std::vector<Span> pending;

  int64_t bytes() const {
    return writers.bytes() + readers.bytes() + echoes.bytes() + static_cast<int64_t>(8 * echo_threads.capacity());
  }
};

}  // namespace tircheck::interpreter
