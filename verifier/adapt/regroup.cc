#include "verifier/adapt/regroup.h"

namespace tircheck::verifier {
namespace {

/// Of a compact buffer of fixed shape.
std::optional<int64_t> CountScalars(const ir::BufferNode& buffer) {
  int64_t count = buffer.dtype.lanes;
  for (const ir::Expr& extent : buffer.shape) {
    if (!ir::AsInt(extent) || __builtin_mul_overflow(count, *ir::AsInt(extent), &count)) return std::nullopt;
  }
  return buffer.strides.empty() && ir::AsInt(buffer.elem_offset) == 0 ? std::optional(count) : std::nullopt;
}

}  // namespace

std::optional<ir::Function> Regrouped(const ir::Function& before, const ir::Function& after) {
  if (before.params.size() != after.params.size()) return std::nullopt;
  std::optional<ir::Function> result;
  for (size_t i = 0; i < after.params.size(); ++i) {
    const ir::Buffer& was = before.params[i].buffer;
    const ir::Buffer& is = after.params[i].buffer;
    if (!was || !is || was->dtype == is->dtype || was->dtype.element() != is->dtype.element() || !CountScalars(*was) ||
        CountScalars(*was) != CountScalars(*is))
      continue;
    if (!result) result = after;
    const ir::Buffer param = result->params[i].buffer = ir::NewBuffer(*was);
    result->body = ir::MakeSeq({ir::MakeStmt(ir::DeclBuffer{is, ir::BufferData(param)}), result->body});
  }
  return result;
}

}  // namespace tircheck::verifier
