#include "verifier/concrete/sampling.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "ir/threads.h"
#include "ir/visitor.h"

namespace tircheck::verifier {
namespace {

using interpreter::Window;
using interpreter::Windows;
using ir::Stmt;

/// A nest that costs no more runs whole.
constexpr double kSmallCost = 2e5;
/// The boxes grow until the sample costs this much, or `kGrowth` times as much as that of a single cell.
constexpr double kSampleCost = 4e6;
constexpr double kGrowth = 3;
/// A block that costs more is not run whole.
constexpr double kBlockCost = 2e7;
constexpr double kMostBlocks = 64;
constexpr int kMostProbes = 64;
constexpr int64_t kOverrun = 3;
constexpr int64_t kWidestBox = 1 << 16;

/// Whether the loop's variable reaches a block, and there feeds spatial axes alone: TVM's promise of independence.
bool IsSpatial(const ir::For& loop) {
  std::unordered_set<const ir::ExprNode*> fed{loop.var.get()};
  bool is_spatial = false;
  bool is_other = false;
  ir::ForEachStmt(loop.body, [&](const Stmt& stmt) {
    const auto* block = stmt->As<ir::Block>();
    for (size_t i = 0; block && i < block->iters.size(); ++i) {
      if (!ir::Contains(block->iters[i].value, [&](const ir::Expr& part) { return fed.contains(part.get()); }))
        continue;
      fed.insert(block->iters[i].var.get());
      (block->iters[i].kind == ir::IterKind::kSpatial ? is_spatial : is_other) = true;
    }
  });
  return is_spatial && !is_other;
}

bool IsIndependent(const ir::For& loop, bool cuts_threads) {
  if (loop.step) return false;
  if (loop.kind != ir::ForKind::kThreadBinding) return loop.kind == ir::ForKind::kParallel || IsSpatial(loop);
  if (ir::AxisOf(loop.thread_tag).value_or(0) < ir::kFirstBlockAxis) return cuts_threads && IsSpatial(loop);
  return !ir::IsUnloweredReduction(loop);
}

/// The loop that is all that a body does, or null.
const ir::For* OnlyLoop(const Stmt& body) {
  if (const auto* attr = body->As<ir::Attr>()) return OnlyLoop(attr->body);
  if (const auto* block = body->As<ir::Block>()) return block->init ? nullptr : OnlyLoop(block->body);
  const auto* seq = body->As<ir::Seq>();
  if (!seq) return body->As<ir::For>();
  const bool only_defines = std::all_of(seq->stmts.begin(), seq->stmts.end() - 1, [](const Stmt& stmt) {
    return stmt->As<ir::Bind>() || stmt->As<ir::AllocBuffer>() || stmt->As<ir::DeclBuffer>();
  });
  return only_defines ? OnlyLoop(seq->stmts.back()) : nullptr;
}

/// The outermost loops, in the order of the text.
void CollectNests(const Stmt& stmt, std::vector<Stmt>& nests) {
  const auto* branch = stmt->As<ir::IfThenElse>();
  if (stmt->As<ir::For>()) nests.push_back(stmt);
  if (const auto* attr = stmt->As<ir::Attr>()) CollectNests(attr->body, nests);
  if (const auto* block = stmt->As<ir::Block>()) CollectNests(block->body, nests);
  if (const auto* loop = stmt->As<ir::While>()) CollectNests(loop->body, nests);
  if (branch) CollectNests(branch->then_case, nests);
  if (branch && branch->else_case) CollectNests(branch->else_case, nests);
  for (size_t i = 0; stmt->As<ir::Seq>() && i < stmt->As<ir::Seq>()->stmts.size(); ++i)
    CollectNests(stmt->As<ir::Seq>()->stmts[i], nests);
}

/// One of `count` things in row-major order, so that a buffer and a flat view of it agree.
int64_t Pick(uint64_t position, int64_t count) {
  const uint64_t fraction = position == 0 ? UINT64_MAX : position == 1 ? 0 : interpreter::Mix(position, 0);
  return static_cast<int64_t>(static_cast<unsigned __int128>(fraction) * static_cast<uint64_t>(count) >> 64);
}

/// The loop over each axis of the grid. Empty unless all the side's loops are in one kernel that has been lowered.
std::map<std::string, const ir::For*> GridOf(const Sampled& side) {
  std::vector<Stmt> nests;
  bool is_tilelang = false;
  for (const ir::Function* function : side.subject.functions) {
    CollectNests(function->body, nests);
    is_tilelang |= function->dialect() != ir::Dialect::kTvm;
  }
  std::map<std::string, const ir::For*> grid;
  if (side.has_serial_threads || nests.size() != 1 || nests[0]->As<ir::For>()->kind != ir::ForKind::kThreadBinding)
    return grid;
  bool is_plain = true;
  ir::ForEachStmt(nests[0], [&](const Stmt& stmt) {
    const auto* loop = stmt->As<ir::For>();
    if (loop && loop->thread_tag.starts_with("blockIdx."))
      is_plain &= grid.emplace(loop->thread_tag, loop).second && (loop->is_launch || is_tilelang);
  });
  return is_plain ? grid : decltype(grid){};
}

/// Samples one side, with boxes that are `width` long on each axis.
class Slicer {
 public:
  Slicer(const Sampled& side, const Sizes& sizes, uint64_t position, int64_t width)
      : sizes_(sizes), position_(position), width_(width), is_schedule_(side.has_serial_threads) {
    for (const ir::Function* function : side.subject.functions) Slice(function->body);
  }

  Windows windows;
  double cost = 0;

 private:
  Box TargetIn(const ir::Buffer& buffer, Box stored) const {
    int64_t elements = 1;
    std::vector<int64_t> shape;
    for (size_t axis = 0; axis < stored.size(); ++axis) {
      shape.push_back(std::max<int64_t>(ValueOf(buffer->shape[axis], sizes_).value_or(stored[axis].high + 1), 1));
      if (__builtin_mul_overflow(elements, shape.back(), &elements)) return stored;
    }
    int64_t rest = Pick(position_, elements);
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const int64_t first =
          std::max(std::min(rest % shape[axis], stored[axis].high), stored[axis].low) / width_ * width_;
      stored[axis] = {first, std::min(first + width_, shape[axis]) - 1};
    }
    return stored;
  }

  void Slice(const Stmt& body) {
    std::unordered_set<ir::Buffer> inner;
    ir::ForEachStmt(body, [&](const Stmt& stmt) {
      if (const auto* allocation = stmt->As<ir::AllocBuffer>()) inner.insert(allocation->buffer);
      const auto* view = stmt->As<ir::DeclBuffer>();
      if (view && inner.contains(ir::PointedBuffer(view->data))) inner.insert(view->buffer);
      if (const auto* block = stmt->As<ir::Block>()) {
        inner.insert(block->allocations.begin(), block->allocations.end());
        for (const ir::MatchBuffer& match : block->matches) inner.insert(match.buffer);
      }
    });
    Boxes wanted;
    for (const auto& [buffer, stored] : ReachOf(body, sizes_, {}).stores) {
      if (!inner.contains(buffer) && ir::SpaceOf(buffer->scope) == ir::Space::kGlobal)
        wanted[buffer] = TargetIn(buffer, stored);
    }
    std::vector<Stmt> nests;
    CollectNests(body, nests);
    for (auto nest = nests.rbegin(); nest != nests.rend(); ++nest) {
      const Reach whole = ReachOf(*nest, sizes_, {});
      const bool is_wanted = Meet(whole.stores, wanted);
      Windows own = Cut(*nest, is_wanted ? &wanted : nullptr, false);
      // Only where threads are plain loops can some of them be left out.
      if (ReachOf(*nest, sizes_, own).cost > kBlockCost && (is_schedule_ || ir::HasUnloweredReduction(*nest)))
        own = Cut(*nest, is_wanted ? &wanted : nullptr, true);
      const Reach part = ReachOf(*nest, sizes_, own);
      for (const auto& [buffer, box] : part.loads) {
        // What a nest adds to, it needs only where it is itself needed.
        if (is_wanted && !(part.stores.contains(buffer) && wanted.contains(buffer))) Include(wanted, buffer, box);
      }
      cost += whole.cost > kSmallCost ? part.cost : whole.cost;
      if (whole.cost > kSmallCost) windows.insert(own.begin(), own.end());
    }
  }

  /// With nothing wanted of the nest, it keeps a few iterations of each loop.
  Windows Cut(const Stmt& nest, const Boxes* wanted, bool cuts_threads) const {
    Windows own;
    bool is_cut = false;
    for (const ir::For* loop = nest->As<ir::For>(); loop; loop = OnlyLoop(loop->body)) {
      const int64_t trips = ValueOf(loop->extent, sizes_).value_or(0);
      if (trips <= 1 || !IsIndependent(*loop, cuts_threads)) continue;
      // The least count, up to `trips`, for which the test holds of that window.
      const auto least = [&](const auto& window_of) {
        int64_t enough = trips;
        for (int64_t too_few = 0; enough - too_few > 1;) {
          const int64_t count = too_few + (enough - too_few) / 2;
          own[loop] = window_of(count);
          (Meet(ReachOf(nest, sizes_, own).stores, *wanted) ? enough : too_few) = count;
        }
        return enough;
      };
      int64_t first = !wanted ? Pick(position_, trips) : least([](int64_t count) { return Window{0, count}; }) - 1;
      int64_t last = !wanted ? first : trips - least([&](int64_t count) { return Window{trips - count, count}; });
      // Over many iterations, the digits of a fused loop seem to reach everywhere. Shorter runs show that they do not.
      const auto misses = [&](int64_t start, int64_t count) {
        own[loop] = {start, count};
        return !Meet(ReachOf(nest, sizes_, own).stores, *wanted);
      };
      for (const bool is_first : {true, false}) {
        int64_t count = last - first;
        for (int probe = 0; wanted && probe < kMostProbes && (count = std::min(count, last - first)) > 0; ++probe) {
          if (misses(is_first ? first : last - count + 1, count)) {
            is_first ? first += count : last -= count;
            count *= 2;
          } else {
            count /= 2;
          }
        }
      }
      // Iterations just past either end store nothing that is wanted, but may store out of bounds.
      if (position_ == 0 && trips - last <= kOverrun) last = trips - 1;
      if (position_ == 1 && first < kOverrun) first = 0;
      own[loop] = {first, std::max<int64_t>(last - first, 0) + 1};
      is_cut |= own[loop].count < trips;
    }
    return is_cut ? own : Windows{};
  }

  const Sizes& sizes_;
  uint64_t position_;
  int64_t width_;
  bool is_schedule_;
};

}  // namespace

double CostOf(const Subject& subject, const Sizes& sizes) {
  double cost = 0;
  for (const ir::Function* function : subject.functions) cost += ReachOf(function->body, sizes, {}).cost;
  return cost;
}

std::optional<std::array<Windows, 2>> ChooseSameBlocks(const Sampled& before, const Sampled& after, const Sizes& sizes,
                                                       uint64_t position) {
  const std::array grids{GridOf(before), GridOf(after)};
  if (grids[0].empty() || grids[0].size() != grids[1].size()) return std::nullopt;
  // How many blocks in all may be left out for each that runs.
  double blocks = 1;
  for (const auto& [tag, loop] : grids[0]) blocks *= static_cast<double>(ValueOf(loop->extent, sizes).value_or(0));
  double excess =
      std::max((CostOf(before.subject, sizes) + CostOf(after.subject, sizes)) / kSampleCost, blocks / kMostBlocks);
  std::array<Windows, 2> chosen;
  for (auto axis = grids[0].rbegin(); axis != grids[0].rend(); ++axis) {
    const auto& [tag, loop] = *axis;
    const int64_t extent = ValueOf(loop->extent, sizes).value_or(0);
    if (extent < 1 || !grids[1].contains(tag) || ValueOf(grids[1].at(tag)->extent, sizes) != extent)
      return std::nullopt;
    const auto count = static_cast<int64_t>(std::max(static_cast<double>(extent) / std::max(excess, 1.0), 1.0));
    excess *= static_cast<double>(count) / static_cast<double>(extent);
    if (count == extent) continue;
    chosen[0][loop] = chosen[1][grids[1].at(tag)] = {Pick(position, extent - count + 1), count};
    if (position > 1) position = interpreter::Mix(position, 1) | 2;
  }
  return chosen;
}

std::array<Windows, 2> ChooseSample(const Sampled& before, const Sampled& after, const Sizes& sizes,
                                    uint64_t position) {
  std::array<Windows, 2> chosen;
  double most = 0;
  for (int64_t width = 1; width <= kWidestBox; width *= 2) {
    std::array sides{Slicer(before, sizes, position, width), Slicer(after, sizes, position, width)};
    const double cost = sides[0].cost + sides[1].cost;
    if (width == 1) most = std::max(kSampleCost, kGrowth * cost);
    if (cost > most) break;
    chosen = {std::move(sides[0].windows), std::move(sides[1].windows)};
  }
  return chosen;
}

}  // namespace tircheck::verifier
