// Chooses what to draw of an index map.
#include <algorithm>

#include "interpreter/inputs.h"
#include "verifier/remap/remapping.h"

namespace tircheck {
namespace {

constexpr int64_t kMostDrawn = 1024;
constexpr int64_t kWidestDrawn = 32;

/// Sizes that leave a last tile ragged come first, since they show the padding.
std::optional<verifier::Numbers> SizesToDraw(const verifier::Remapping& remapping, const RemapVerdict& verdict) {
  verifier::Numbers sizes(remapping.symbols.size());
  for (size_t i = 0; verdict.witness && i < sizes.size(); ++i) sizes[i] = verdict.witness->sizes[i].second;
  if (verdict.witness) return sizes;
  for (const int64_t size : {11, 12, 16, 32, 5, 4, 3, 2, 1, 64, 128, 256, 1024}) {
    for (const int64_t other : {size, size + 1, int64_t{1}, int64_t{0}, 4 * size}) {
      for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = i < remapping.extent_symbols ? size : other;
      if (remapping.ShapeAt(sizes)) return sizes;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<RemapDrawing> DrawRemap(const RemapRequest& request, const Options& options,
                                      const RemapVerdict& verdict) {
  const verifier::Remapping remapping(request, options);
  const std::optional<verifier::Numbers> sizes = SizesToDraw(remapping, verdict);
  if (!sizes) return std::nullopt;
  RemapDrawing drawing{.shape = *remapping.ShapeAt(*sizes)};
  for (size_t i = 0; i < sizes->size(); ++i) drawing.sizes.emplace_back(remapping.symbols[i]->name, (*sizes)[i]);
  if (remapping.to) drawing.to = remapping.Image(*sizes, {{}, *remapping.to}, {});
  verifier::Numbers corner = drawing.shape;
  const auto count = [&] { return interpreter::Span(corner, {}, 0); };
  if (count() > kMostDrawn) {
    for (int64_t& extent : corner) extent = std::min(extent, kWidestDrawn);
  }
  while (count() > kMostDrawn) *std::ranges::find_if(corner, [](int64_t extent) { return extent > 1; }) /= 2;
  drawing.is_whole = corner == drawing.shape;
  std::vector<verifier::Numbers> elements;
  for (int64_t position = 0; position < count(); ++position) elements.push_back(verifier::ElementAt(position, corner));
  for (const verifier::Numbers& element : verdict.witness.value_or(RemapWitness{}).indices) {
    if (!std::ranges::contains(elements, element)) elements.push_back(element);
  }
  for (const verifier::Numbers& element : elements) {
    if (auto image = remapping.Image(*sizes, remapping.map, element)) drawing.moves.emplace_back(element, *image);
  }
  return drawing;
}

}  // namespace tircheck
