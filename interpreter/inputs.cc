#include "interpreter/inputs.h"

#include <algorithm>
#include <numeric>

namespace tircheck::interpreter {

std::vector<int64_t> Argument::Strides() const {
  if (!strides.empty()) return strides;
  std::vector<int64_t> compact(shape.size(), 1);
  for (size_t i = compact.size(); i > 1; --i) compact[i - 2] = Span({compact[i - 1], shape[i - 1]}, {}, 0);
  return compact;
}

int64_t Span(const std::vector<int64_t>& shape, const std::vector<int64_t>& strides, int64_t elem_offset) {
  constexpr __int128 kSaturated = int64_t{1} << 60;
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent <= 0; })) return 0;
  __int128 span = 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    span = std::min(kSaturated, strides.empty() ? span * shape[i]
                                                : span + __int128{shape[i] - 1} * std::max<int64_t>(strides[i], 0));
  }
  return static_cast<int64_t>(std::clamp<__int128>(span + elem_offset, 0, kSaturated));
}

int64_t Argument::elements() const { return Span(shape, {}, 0); }

int64_t Argument::CellOf(int64_t position) const {
  int64_t element = strides.empty() ? position : 0;
  for (size_t i = strides.size(); i > 0; position /= shape[--i]) element += position % shape[i - 1] * strides[i - 1];
  return first_cell + (elem_offset + element) * type.lanes;
}

std::optional<std::vector<int64_t>> Argument::IndicesOf(int64_t cell) const {
  int64_t rest = (cell - first_cell) / type.lanes - elem_offset;
  if (kind == Kind::kPointer) return std::vector{rest};
  const std::vector<int64_t> steps = Strides();
  std::vector<size_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) { return steps[axis]; });
  std::vector<int64_t> indices(shape.size());
  for (const size_t axis : axes) {
    indices[axis] =
        steps[axis] > 0 ? std::clamp<int64_t>(rest / steps[axis], 0, std::max<int64_t>(shape[axis] - 1, 0)) : 0;
    rest -= indices[axis] * steps[axis];
  }
  return rest == 0 ? std::optional(indices) : std::nullopt;
}

}  // namespace tircheck::interpreter
