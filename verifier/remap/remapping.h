// An index map with its shapes, and its meaning on concrete numbers. Every witness comes from here.
#pragma once

#include <chrono>
#include <map>

#include "ir/index_map.h"
#include "verifier/remap/remap.h"

namespace tircheck::verifier {

using Numbers = std::vector<int64_t>;

class Remapping {
 public:
  /// No symbol is further from zero, and no symbolic shape has more elements.
  static constexpr int64_t kLargest = int64_t{1} << 30;

  /// Throws InputError.
  Remapping(const RemapRequest& request, const Options& options);

  std::vector<ir::Expr> shape;
  ir::IndexMap map;
  std::optional<std::vector<ir::Expr>> to;
  std::optional<ir::IndexMap> inverse;
  std::vector<ir::Expr> assumptions;
  /// Those of `shape` come first, and are at least 1.
  std::vector<ir::Var> symbols;
  size_t extent_symbols = 0;

  /// The shape under these values of the symbols. Empty if they are not allowed.
  std::optional<Numbers> ShapeAt(const Numbers& sizes) const;

  struct Sweep {
    std::optional<RemapWitness> witness = {};
    int64_t elements = 0;
    bool is_whole = false;
    /// The largest result on each axis.
    Numbers highest = {};
  };
  /// Tries the elements in row-major order, up to a count and a time. The sizes must be allowed.
  Sweep TryElements(const Numbers& sizes, int64_t most, std::chrono::steady_clock::time_point deadline) const;
  /// Tries two elements. Empty if nothing is wrong, or if they or the sizes are not allowed.
  std::optional<RemapWitness> Replay(const Numbers& sizes, const Numbers& first, const Numbers& second) const;

  /// Where a map takes an element. Empty if that is undefined.
  std::optional<Numbers> Image(const Numbers& sizes, const ir::IndexMap& formulas, const Numbers& element) const;

 private:
  class Evaluation;

  std::map<std::string, int64_t> fixed_;
};

/// In row-major order.
Numbers ElementAt(int64_t position, const Numbers& extents);

/// Without the types of its literals: "(n + 7) // 8".
std::string ShowFormula(const ir::Expr& expr);

}  // namespace tircheck::verifier
