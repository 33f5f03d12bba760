// Decides whether a parallel or vectorized loop whose iterations share cells really races. The loop runs in order,
// and each access is checked against what other iterations did to its cell.
//
// Sharing is harmless if every write stores the same value and every reader would see that value anyway, as in a halo
// that each iteration recomputes.
#pragma once

#include <optional>
#include <vector>

#include "interpreter/word.h"

namespace tircheck::interpreter {

class RaceWatch {
 public:
  /// What an earlier iteration did to the cell.
  struct Clash {
    int64_t iteration;
    bool wrote;
  };

  /// Allocations from `first_serial` on are private to an iteration.
  void Open(int64_t first_serial);
  void BeginIteration(int64_t iteration) { iteration_ = iteration; }

  std::optional<Clash> Read(int64_t serial, int64_t byte);
  std::optional<Clash> Write(int64_t serial, int64_t byte, bool changes_value);

 private:
  static constexpr int64_t kNobody = -1;

  struct History {
    int64_t serial = 0;
    int64_t byte = 0;
    int64_t first_reader = kNobody;
    int64_t first_writer = kNobody;
    int64_t last_writer = kNobody;
    uint32_t generation = 0;
    /// It no longer holds what it did when the loop began.
    bool changed = false;
    /// It was read or written before it got its present value.
    bool unstable = false;
  };

  History& Find(int64_t serial, int64_t byte);

  int64_t first_serial_ = 0;
  int64_t iteration_ = 0;
  /// Open addressing. Entries of an older generation are free.
  std::vector<History> table_;
  uint32_t generation_ = 0;
  size_t used_ = 0;
};

}  // namespace tircheck::interpreter
