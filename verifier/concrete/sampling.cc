#include "verifier/concrete/sampling.h"

#include <algorithm>
#include <unordered_set>

#include "interpreter/operation.h"
#include "ir/threads.h"
#include "ir/visitor.h"

namespace tircheck::verifier {
namespace {

using interpreter::Allocation;
using interpreter::Window;
using ir::Stmt;

/// A nest that costs more is cut down to this, if its loops allow it.
constexpr double kTileCost = 2e6;
/// One that follows a box may cost this much, to cover it.
constexpr double kBoxCost = 1.5e8;
/// A thread's share of a matrix instruction.
constexpr double kMatrixCost = 128;

bool IsBound(const ir::For& loop) { return loop.kind == ir::ForKind::kThreadBinding; }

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

bool IsIndependent(const ir::For& loop) {
  if (!IsBound(loop)) return loop.kind == ir::ForKind::kParallel || IsSpatial(loop);
  return ir::AxisOf(loop.thread_tag).value_or(0) >= ir::kFirstBlockAxis && !ir::IsUnloweredReduction(loop);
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

std::vector<Stmt> PartsOf(const Stmt& stmt) {
  if (const auto* seq = stmt->As<ir::Seq>()) return seq->stmts;
  if (const auto* attr = stmt->As<ir::Attr>()) return {attr->body};
  if (const auto* block = stmt->As<ir::Block>()) return {block->body};
  if (const auto* loop = stmt->As<ir::While>()) return {loop->body};
  const auto* branch = stmt->As<ir::IfThenElse>();
  if (!branch) return {};
  return branch->else_case ? std::vector{branch->then_case, branch->else_case} : std::vector{branch->then_case};
}

}  // namespace

std::optional<int64_t> Sampler::TripsOf(const ir::For& loop) const {
  if (loop.step) return std::nullopt;
  return interpreter::EvaluateScalar(loop.extent, [&](const ir::VarNode& var) {
    const auto size = options_.sizes.find(var.name);
    return size == options_.sizes.end() ? std::nullopt : std::optional(size->second);
  });
}

/// `tags` are those of the bound loops round it. One of them again is the same axis.
double Sampler::CostOf(const Stmt& stmt, std::vector<std::string_view>& tags) const {
  if (const auto* store = stmt->As<ir::Store>()) return store->value->type.lanes;
  if (const auto* evaluate = stmt->As<ir::Evaluate>()) {
    const auto* call = evaluate->value->As<ir::CallNode>();
    const bool multiplies = call && (call->builtin == ir::Builtin::kMmaSync || call->builtin == ir::Builtin::kPtxMma);
    return multiplies ? kMatrixCost : 1;
  }
  if (const auto* loop = stmt->As<ir::For>()) {
    const bool repeats = IsBound(*loop) && std::ranges::count(tags, loop->thread_tag) > 0;
    // The sizes that are left free are mostly small.
    const int64_t trips = repeats ? 1 : TripsOf(*loop).value_or(1);
    tags.emplace_back(loop->thread_tag);
    const double cost = static_cast<double>(trips) * CostOf(loop->body, tags);
    tags.pop_back();
    return cost;
  }
  double cost = 0;
  for (const Stmt& part : PartsOf(stmt)) cost += CostOf(part, tags);
  return cost;
}

void Sampler::ForEachHeavyNest(const Stmt& stmt, const std::function<void(const Stmt&, double)>& visit) const {
  for (const Stmt& part : PartsOf(stmt)) ForEachHeavyNest(part, visit);
  std::vector<std::string_view> tags;
  if (const double cost = stmt->As<ir::For>() ? CostOf(stmt, tags) : 0; cost > kTileCost) visit(stmt, cost);
}

double Sampler::Cost() const {
  double total = 0;
  for (const ir::Function* function : subject_.functions)
    ForEachHeavyNest(function->body, [&](const Stmt& /*nest*/, double cost) { total += cost; });
  return total;
}

bool Sampler::IsPlain() const {
  return std::ranges::none_of(subject_.functions,
                              [](const ir::Function* function) { return ir::ThreadUseOf(function->body).has_threads; });
}

interpreter::Windows Sampler::Choose(uint64_t position, const Box* wanted) const {
  interpreter::Windows windows;
  const auto cut = [&](const Stmt& nest, double cost) {
    const Box* box = wanted;
    size_t depth = 0;
    for (const ir::For* loop = nest->As<ir::For>(); loop && cost > kTileCost; loop = OnlyLoop(loop->body), ++depth) {
      const int64_t trips = TripsOf(*loop).value_or(0);
      const bool is_axis = box && depth < box->shape.size() && (trips == box->shape[depth] || trips == 0);
      if (!is_axis && box && depth > 0 && cost <= kBoxCost) break;
      if (!is_axis) box = nullptr;
      if (trips <= 1 || !IsIndependent(*loop)) continue;
      const double each = cost / static_cast<double>(trips);
      Window window = is_axis ? box->ranges[depth] : Window{0, trips};
      const auto count = static_cast<int64_t>(
          std::clamp((is_axis ? kBoxCost : kTileCost) / each, 1.0, static_cast<double>(window.count)));
      // A box is worth covering on every axis, so the inner ones are cut first.
      const bool defers = is_axis && depth + 1 < box->shape.size() && window.count < trips;
      const auto spare = static_cast<uint64_t>(window.count - count);
      if (!defers) {
        window.first += static_cast<int64_t>(
            position == 0 ? spare
            : position == 1
                ? 0
                : interpreter::Mix(position, trips, std::hash<std::string>()(loop->thread_tag)) % (spare + 1));
        window.count = count;
      }
      if (window.count < trips) windows[loop] = window;
      cost = each * static_cast<double>(window.count);
    }
  };
  for (const ir::Function* function : subject_.functions) ForEachHeavyNest(function->body, cut);
  return windows;
}

std::optional<Box> ComputedBox(const interpreter::Inputs& inputs, interpreter::Outcome& outcome) {
  for (const interpreter::Argument& tensor : inputs.arguments) {
    if (tensor.kind != interpreter::Argument::Kind::kTensor || !outcome.storages[tensor.storage]->was_written) continue;
    Allocation& storage = *outcome.storages[tensor.storage];
    std::vector<int64_t> low = tensor.shape;
    std::vector<int64_t> high(low.size(), -1);
    const auto include = [&](int64_t cell) {
      const auto indices = tensor.IndicesOf(cell);
      for (size_t k = 0; indices && k < low.size(); ++k) {
        low[k] = std::min(low[k], (*indices)[k]);
        high[k] = std::max(high[k], (*indices)[k]);
      }
    };
    for (const int64_t page : storage.Pages()) {
      const int64_t start = page << Allocation::kPageShift;
      const interpreter::Word* words = storage.Page(page);
      const int64_t count = std::min(Allocation::kPageCells, storage.total_cells() - start);
      for (int64_t i = 0; i < count; ++i) {
        if (words[i] != interpreter::kUndef) include(start + i);
      }
    }
    Box box{tensor.shape, {}};
    for (size_t k = 0; k < low.size(); ++k) box.ranges.push_back({low[k], high[k] - low[k] + 1});
    if (!low.empty() && high[0] >= 0) return box;
  }
  return std::nullopt;
}

}  // namespace tircheck::verifier
