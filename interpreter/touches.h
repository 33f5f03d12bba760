// The cells of an allocation that have been loaded, and those that have been stored to.
#pragma once

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "interpreter/index.h"

namespace tircheck::interpreter {

class Touches {
 public:
  void Record(const Index& cells, bool is_store) {
    footprints_[is_store ? 1 : 0].try_emplace(Mix(cells.pattern.id(), cells.base), cells);
  }

  /// In rising order, each once.
  std::vector<int64_t> Cells(bool of_stores) const {
    // The first and the last of each run of neighbours.
    std::vector<std::pair<int64_t, int64_t>> runs;
    for (const auto& [key, footprint] : footprints_[of_stores ? 1 : 0]) {
      const int length = footprint.pattern ? footprint.pattern->run() : 1;
      for (int lane = 0; lane < footprint.size(); lane += length) {
        const int64_t first = footprint.base + (footprint.pattern ? footprint.pattern->offsets()[lane] : 0);
        if (runs.empty() || first < runs.back().first || first > runs.back().second + 1)
          runs.emplace_back(first, first);
        runs.back().second = std::max(runs.back().second, first + length - 1);
      }
    }
    std::ranges::sort(runs);
    std::vector<int64_t> cells;
    for (const auto& [first, last] : runs) {
      for (int64_t cell = cells.empty() ? first : std::max(first, cells.back() + 1); cell <= last; ++cell)
        cells.push_back(cell);
    }
    return cells;
  }

 private:
  std::array<std::unordered_map<uint64_t, Index>, 2> footprints_;
};

}  // namespace tircheck::interpreter
