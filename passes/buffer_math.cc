#include "passes/buffer_math.h"

#include "ir/arithmetic.h"

namespace tircheck::passes {
namespace {

ir::Expr Widened(ir::Type type, const ir::Expr& value) { return ir::Convert(ir::Promote(type, value->type), value); }

}  // namespace

std::vector<ir::Expr> ConvertIndices(const ir::MatchBuffer& match, const std::vector<ir::Expr>& indices) {
  const std::vector<ir::Range>& source = match.source.ranges;
  const size_t dropped = source.size() - indices.size();
  std::vector<ir::Expr> result;
  for (size_t i = 0; i < source.size(); ++i)
    result.push_back(i < dropped ? source[i].min : ir::Sum(source[i].min, indices[i - dropped]));
  return result;
}

ir::Region ConvertRegion(const ir::MatchBuffer& match, const std::vector<ir::Range>& ranges) {
  std::vector<ir::Expr> starts;
  for (const ir::Range& range : ranges) starts.push_back(range.min);
  starts = ConvertIndices(match, starts);
  const size_t dropped = starts.size() - ranges.size();
  ir::Region region{match.source.buffer, {}};
  for (size_t i = 0; i < starts.size(); ++i) {
    region.ranges.push_back({starts[i], i < dropped ? ir::Constant(starts[i]->type, 1) : ranges[i - dropped].extent});
  }
  return region;
}

std::vector<ir::Expr> ViewStrides(const ir::Region& region, size_t rank, ir::Type type) {
  const ir::BufferNode& buffer = *region.buffer;
  std::vector<ir::Expr> strides(buffer.shape.size(), ir::Constant(type, 1));
  for (size_t i = 0; i < buffer.strides.size(); ++i) strides[i] = Widened(type, buffer.strides[i]);
  for (size_t i = buffer.strides.empty() ? strides.size() : 0; i > 1; --i)
    strides[i - 2] = ir::Product(buffer.shape[i - 1], strides[i - 1]);
  return {strides.end() - static_cast<ptrdiff_t>(rank), strides.end()};
}

ir::Expr ViewOffset(const ir::Region& region, ir::Type type) {
  const std::vector<ir::Expr> strides = ViewStrides(region, region.ranges.size(), type);
  ir::Expr offset = Widened(type, region.buffer->elem_offset);
  for (size_t i = 0; i < strides.size(); ++i) offset = ir::Sum(offset, ir::Product(region.ranges[i].min, strides[i]));
  return offset;
}

}  // namespace tircheck::passes
