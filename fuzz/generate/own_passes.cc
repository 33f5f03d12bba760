#include <fmt/core.h>

#include "fuzz/generate/programs.h"
#include "fuzz/generate/steps.h"
#include "ir/text.h"
#include "ir/visitor.h"

namespace tircheck::fuzz {

std::string GenerateIndexMap(Chooser& choose, size_t rank, bool is_affine) {
  std::vector<std::string> axes;
  for (size_t i = 0; i < rank; ++i) axes.push_back(fmt::format("a{}", i));
  std::vector<std::string> results = axes;
  if (rank > 0) {
    const size_t axis = choose.Below(rank);
    const std::string& index = axes[axis];
    const std::string& other = axes[(axis + 1) % rank];
    const int size = choose.Between(2, 4);
    const int form = choose.Below(is_affine || rank == 1 ? 5 : 7);
    if (form <= 1) results.push_back(fmt::format("{} % {}", index, size));
    results[axis] = form <= 1   ? fmt::format("{} // {}", index, size)
                    : form == 2 ? fmt::format("{} + {}", index, size - 1)
                    : form == 3 ? fmt::format("{} * {}", index, is_affine && !choose.OneIn(4) ? 1 : size)
                    : form == 5 ? fmt::format("{} + {}", index, other)
                    : form == 6 ? fmt::format("{} ^ ({} % 4)", index, other)
                                : index;
  }
  if (choose.OneIn(2)) choose.Shuffle(results);
  return fmt::format("lambda {}: ({}{})", Join(axes), Join(results), results.size() == 1 ? "," : "");
}

std::string DrawOwnPass(Chooser& choose, const ir::Function& function) {
  std::vector<ir::Buffer> allocations;
  std::vector<ir::Buffer> written;
  std::vector<ir::Buffer> read;
  std::vector<std::string> symbols;
  bool has_matches = false;
  bool has_threads = false;
  ir::ForEachStmt(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* allocation = stmt->As<ir::AllocBuffer>()) allocations.push_back(allocation->buffer);
    if (const auto* store = stmt->As<ir::Store>()) written.push_back(store->access.buffer);
    if (const auto* loop = stmt->As<ir::For>()) has_threads |= loop->thread_tag.starts_with("threadIdx");
    if (const auto* block = stmt->As<ir::Block>()) {
      allocations.insert(allocations.end(), block->allocations.begin(), block->allocations.end());
      has_matches |= !block->matches.empty();
    }
  });
  ir::ForEachExpr(function.body, [&](const ir::Expr& expr) {
    if (expr->kind == ir::ExprKind::kLoad) read.push_back(expr->As<ir::AccessNode>()->access.buffer);
  });
  for (const ir::Param& param : function.params) {
    for (const ir::Expr& symbol : param.var ? std::vector<ir::Expr>{param.var} : param.buffer->shape) {
      if (ir::AsVar(symbol) && symbol->type.is_integer()) symbols.push_back(ir::AsVar(symbol)->name);
    }
  }
  if (has_threads && !choose.OneIn(4)) return "LocalPad";
  if (has_matches && choose.OneIn(2)) return "LowerMatchBuffer";
  if (!symbols.empty() && choose.OneIn(2))
    return fmt::format("Specialize:{}={}", choose.OneOf(symbols), choose.Between(1, 6));
  const int form = choose.Below(8);
  if (form <= 1 && !allocations.empty()) return "ComputeInline:" + choose.OneOf(allocations)->name;
  if (form == 2 && !allocations.empty()) return "CompactBuffer";
  if (form == 3 && !read.empty()) return "CacheRead:" + choose.OneOf(read)->name;
  if (form == 4 && !written.empty()) return "CacheWrite:" + choose.OneOf(written)->name;
  if (form == 5 && !read.empty()) {
    const ir::Buffer buffer = choose.OneOf(read);
    return fmt::format("TransformLayout:{}={}", buffer->name, GenerateIndexMap(choose, buffer->shape.size(), false));
  }
  return "FlattenBuffer";
}

}  // namespace tircheck::fuzz
