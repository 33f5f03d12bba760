// Theorems about the functions that LowerMatchBuffer calls. Every extent, stride, offset, start and index is a
// variable, and arithmetic is over the integers: overflow is left to the check of each pair.
#include "passes/buffer_math.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "interpreter/operation.h"
#include "smt/index_algebra.h"

namespace tircheck::test {
namespace {

using enum ir::ExprKind;
using ir::Expr;
using Exprs = std::vector<Expr>;

constexpr ir::Type kIndex = ir::Type::Int(64);
constexpr size_t kHighestRank = 4;

/// The real functions, unless a test plants a mistake in one.
struct Math {
  std::function<decltype(passes::ConvertIndices)> convert_indices = passes::ConvertIndices;
  std::function<decltype(passes::ConvertRegion)> convert_region = passes::ConvertRegion;
  std::function<decltype(passes::ViewStrides)> view_strides = passes::ViewStrides;
  std::function<decltype(passes::ViewOffset)> view_offset = passes::ViewOffset;
};

/// A chain of views, each of a region of the one before.
class Views {
 public:
  /// `ranks` starts with the root's. Each claim gets "proved", "refuted" or "open" in `verdicts`.
  Views(const Math& math, const std::vector<size_t>& ranks, bool is_strided, std::set<std::string>& verdicts)
      : verdicts_(verdicts) {
    const ir::Buffer root =
        ir::NewBuffer({"A", ir::Type::Float(32), Fresh(ranks[0]), Fresh(is_strided ? ranks[0] : 0), Fresh(1)[0]});
    // As the pass holds it: the innermost view, as a region of the root.
    ir::MatchBuffer match{root, {root, {}}};
    std::vector<Exprs> starts;
    for (size_t level = 1; level < ranks.size(); ++level) {
      const Exprs shape = Fresh(ranks[level]);
      Exprs extents(ranks[level - 1] - ranks[level], ir::IntImm(kIndex, 1));
      extents.insert(extents.end(), shape.begin(), shape.end());
      std::vector<ir::Range> ranges;
      for (const Expr& start : starts.emplace_back(Fresh(extents.size())))
        ranges.push_back({start, extents[ranges.size()]});
      match.source = level == 1 ? ir::Region{root, ranges} : math.convert_region(match, ranges);
      match.buffer = ir::NewBuffer({"V", root->dtype, shape, {}, ir::IntImm(kIndex, 0)});
    }
    // What a view means: its axes line up with the last ones of its source, and count from the region's start.
    const auto in_root = [&](Exprs point) {
      for (size_t level = starts.size(); level-- > 0;) {
        point.insert(point.begin(), starts[level].size() - point.size(), ir::IntImm(kIndex, 0));
        for (size_t i = 0; i < point.size(); ++i) point[i] = ir::Binary(kAdd, point[i], starts[level][i]);
      }
      return point;
    };
    const Exprs indices = Fresh(ranks.back());
    const Exprs expected = in_root(indices);
    Claim("indices", math.convert_indices(match, indices), expected);

    Exprs last;
    for (const Expr& extent : match.buffer->shape) last.push_back(ir::Binary(kSub, extent, ir::IntImm(kIndex, 1)));
    Exprs firsts;
    Exprs lasts;
    for (const auto& [start, extent] : match.source.ranges) {
      firsts.push_back(start);
      lasts.push_back(ir::Binary(kSub, ir::Binary(kAdd, start, extent), ir::IntImm(kIndex, 1)));
    }
    Claim("region", firsts, in_root({}));
    Claim("region", lasts, in_root(last));

    Expr position = ir::IntImm(kIndex, 0);
    for (size_t i = 0; i < expected.size(); ++i) {
      position = is_strided ? ir::Binary(kAdd, position, ir::Binary(kMul, expected[i], root->strides[i]))
                            : ir::Binary(kAdd, ir::Binary(kMul, position, root->shape[i]), expected[i]);
    }
    Expr address = math.view_offset(match.source, kIndex);
    const Exprs strides = math.view_strides(match.source, indices.size(), kIndex);
    for (size_t i = 0; i < indices.size(); ++i)
      address = ir::Binary(kAdd, address, ir::Binary(kMul, indices[i], strides[i]));
    Claim("address", {address}, {ir::Binary(kAdd, root->elem_offset, position)});
  }

 private:
  Exprs Fresh(size_t count) {
    Exprs fresh;
    while (fresh.size() < count) {
      fresh.push_back(vars_.emplace_back(ir::NewVar("x", kIndex)));
      bindings_[vars_.back()] = algebra_.NewSymbol(-INT64_MAX, INT64_MAX);
    }
    return fresh;
  }

  void Claim(const std::string& name, const Exprs& found, const Exprs& expected) {
    ASSERT_EQ(found.size(), expected.size());
    for (size_t i = 0; i < found.size(); ++i) {
      // Equal polynomials are equal for all values.
      const bool is_proved = algebra_.Value(found[i], bindings_) == algebra_.Value(expected[i], bindings_);
      const auto lookup = [&](const ir::VarNode& var) {
        return std::ranges::find(vars_, &var, &ir::Var::get) - vars_.begin() + 2;
      };
      const bool differs = interpreter::EvaluateScalar(ir::Binary(kNE, found[i], expected[i]), lookup) == 1;
      verdicts_.insert(name + (differs ? " refuted" : is_proved ? " proved" : " open"));
    }
  }

  std::set<std::string>& verdicts_;
  smt::Spans spans_;
  smt::IndexAlgebra algebra_{spans_, std::chrono::steady_clock::time_point::max()};
  smt::IndexAlgebra::Bindings bindings_;
  std::vector<ir::Var> vars_;
};

/// Over every rank, every count of dropped axes, and views nested up to three deep.
std::set<std::string> Verdicts(const Math& math) {
  std::set<std::string> verdicts;
  std::vector<std::vector<size_t>> chains;
  for (size_t rank = 0; rank <= kHighestRank; ++rank) chains.push_back({rank});
  for (size_t i = 0; i < chains.size() && chains[i].size() <= 3; ++i) {
    for (size_t rank = 0; rank <= chains[i].back(); ++rank) {
      std::vector<size_t> longer = chains[i];
      longer.push_back(rank);
      for (const bool is_strided : {false, true}) const Views views(math, longer, is_strided, verdicts);
      chains.push_back(std::move(longer));
    }
  }
  return verdicts;
}

TEST(BufferMath, IsRightForAllShapesStridesAndOffsets) {
  EXPECT_EQ(Verdicts({}), (std::set<std::string>{"address proved", "indices proved", "region proved"}));
}

TEST(BufferMath, APlantedMistakeInEachFunctionIsRefuted) {
  const auto drops_last_axes = [](const ir::MatchBuffer& match, Exprs indices) {
    indices.resize(match.source.ranges.size(), ir::IntImm(kIndex, 0));
    return passes::ConvertIndices(match, indices);
  };
  EXPECT_TRUE(Verdicts({.convert_indices = drops_last_axes}).contains("indices refuted"));
  const auto keeps_outer_extents = [](const ir::MatchBuffer& match, const std::vector<ir::Range>& ranges) {
    ir::Region region = passes::ConvertRegion(match, ranges);
    for (size_t i = 0; i < region.ranges.size(); ++i) region.ranges[i].extent = match.source.ranges[i].extent;
    return region;
  };
  EXPECT_TRUE(Verdicts({.convert_region = keeps_outer_extents}).contains("region refuted"));
  const auto takes_first_strides = [](const ir::Region& region, size_t, ir::Type type) {
    return passes::ViewStrides(region, region.ranges.size(), type);
  };
  EXPECT_TRUE(Verdicts({.view_strides = takes_first_strides}).contains("address refuted"));
  const auto forgets_root_offset = [](const ir::Region& region, ir::Type type) {
    return ir::Binary(kSub, passes::ViewOffset(region, type), region.buffer->elem_offset);
  };
  EXPECT_TRUE(Verdicts({.view_offset = forgets_root_offset}).contains("address refuted"));
}

}  // namespace
}  // namespace tircheck::test
