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
    std::vector<int64_t> cells;
    for (const auto& [key, footprint] : footprints_[of_stores ? 1 : 0]) {
      cells.resize(cells.size() + footprint.size());
      footprint.CopyTo(&cells[cells.size() - footprint.size()], footprint.size());
    }
    std::ranges::sort(cells);
    cells.erase(std::unique(cells.begin(), cells.end()), cells.end());
    return cells;
  }

 private:
  std::array<std::unordered_map<uint64_t, Index>, 2> footprints_;
};

}  // namespace tircheck::interpreter
