// Checks that the iterations of a loop are independent: no cell is written by one and touched by another.
//
// That is what allows iterations to run side by side as lanes, and what a parallel loop promises. Accesses are logged
// as whole footprints, not cell by cell. A repeated footprint costs nothing more, and a set of them that was found
// clean is known again after it has moved.
#pragma once

#include <vector>

#include "interpreter/allocation.h"

namespace tircheck::interpreter {

class FootprintLog {
 public:
  /// Starts on a loop entered by `width` lanes. Allocations from `first_serial` on are private to an iteration.
  /// The lanes are those of `threads` threads, which run in lockstep: what one of them does in an iteration must not
  /// meet what another does in the next.
  void Open(int width, int threads, int64_t first_serial);
  /// Each lane is split into `count` iterations.
  void BeginChunk(int64_t first_iteration, int count) {
    first_iteration_ = first_iteration;
    count_ = count;
  }

  /// `cells` is confined to the mask.
  void Record(int64_t serial, const Index& cells, const Index& mask, bool is_write);
  /// Past this size, watching the loop cell by cell is cheaper.
  bool is_overfull() const;

  bool IsIndependent();
  /// Empties the log into that of the enclosing loop, if there is one.
  void MergeInto(FootprintLog* outer);

 private:
  struct Footprint {
    uint64_t key;
    int64_t serial;
    Index cells;
    Index mask;
    int64_t first_iteration;
    int count;
    bool is_write;
  };

  bool IsNew(uint64_t key);
  bool IsClean(const Footprint* first, const Footprint* last) const;
  template <typename Owners>
  bool IsCleanByCell(const Footprint* first, const Footprint* last, Word least, Owners& owners) const;

  int width_ = 1;
  int threads_ = 1;
  int64_t first_serial_ = 0;
  int64_t first_iteration_ = 0;
  int count_ = 1;
  int64_t words_ = 0;
  std::vector<Footprint> footprints_;
  /// Open addressing over the footprints' keys.
  std::vector<uint64_t> keys_ = std::vector<uint64_t>(16);
};

}  // namespace tircheck::interpreter
