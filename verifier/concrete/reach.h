// Estimates, by interval arithmetic, the boxes of its buffers that a statement loads and stores.
#pragma once

#include <map>

#include "interpreter/interpreter.h"

namespace tircheck::verifier {

/// Both ends belong to it.
struct Interval {
  int64_t low;
  int64_t high;
};
using Box = std::vector<Interval>;
using Boxes = std::unordered_map<ir::Buffer, Box>;
using Sizes = std::map<std::string, int64_t>;

/// Widens `boxes` to hold `box`.
void Include(Boxes& boxes, const ir::Buffer& buffer, const Box& box);
bool Meet(const Boxes& a, const Boxes& b);

struct Reach {
  Boxes loads;
  Boxes stores;
  /// Roughly how many elements it stores, each counted as often as it is stored.
  double cost = 0;
};

/// Of the loops in `windows` only those iterations count. Guards are ignored, and an index that depends on data
/// takes its whole axis. A variable that neither the statement nor `sizes` defines is taken to be small.
Reach ReachOf(const ir::Stmt& stmt, const Sizes& sizes, const interpreter::Windows& windows);
/// Empty unless the sizes decide it.
std::optional<int64_t> ValueOf(const ir::Expr& expr, const Sizes& sizes);

}  // namespace tircheck::verifier
