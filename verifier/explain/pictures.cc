#include "verifier/explain/pictures.h"

#include <fmt/format.h>

#include <algorithm>

namespace tircheck::verifier {
namespace {

constexpr int64_t kMostRows = 48;
constexpr int64_t kMostColumns = 64;

/// Places in row-major order, several to a mark if they are many. A single long row is folded.
class Canvas {
 public:
  Canvas(int64_t count, int64_t columns)
      : is_folded_(count == columns && count > kMostColumns),
        columns_(is_folded_ ? kMostColumns * Share(count, kMostRows * kMostColumns) : std::max<int64_t>(columns, 1)),
        width_(Share(columns_, kMostColumns)),
        height_(Share(Share(count, columns_), kMostRows)),
        rows_(Share(Share(count, columns_), height_), std::string(Share(columns_, width_), '.')) {
    if (is_folded_) rows_.back().resize(Share(count - (std::ssize(rows_) - 1) * columns_, width_));
  }

  char& At(int64_t position) { return rows_.at(position / columns_ / height_).at(position % columns_ / width_); }

  Picture Finish(std::string caption) {
    if (is_folded_) caption += fmt::format(" A row holds {}.", columns_);
    if (width_ * height_ > 1) caption += fmt::format(" A square stands for {} by {} of them.", height_, width_);
    return {std::move(caption), std::move(rows_)};
  }

 private:
  static int64_t Share(int64_t count, int64_t parts) { return (std::max<int64_t>(count, 1) - 1) / parts + 1; }

  bool is_folded_;
  int64_t columns_;
  int64_t width_;
  int64_t height_;
  std::vector<std::string> rows_;
};

}  // namespace

Picture DrawCells(const std::string& name, const interpreter::Argument& argument, const std::vector<int64_t>& cells) {
  const auto last =
      std::find_if(argument.shape.rbegin(), argument.shape.rend(), [](int64_t extent) { return extent > 1; });
  Canvas canvas(argument.elements(), last == argument.shape.rend() ? 1 : *last);
  for (const int64_t cell : cells) {
    const std::optional<std::vector<int64_t>> indices = argument.IndicesOf(cell);
    if (!indices) continue;
    int64_t position = 0;
    for (size_t axis = 0; axis < indices->size(); ++axis) position = position * argument.shape[axis] + (*indices)[axis];
    canvas.At(position) = 'x';
  }
  return canvas.Finish(fmt::format("The elements of {} ({}), last axis across. The marked ones differ.", name,
                                   fmt::join(argument.shape, "x")));
}

Picture DrawCollision(const interpreter::Collision& collision, const std::string& cell) {
  Canvas canvas(collision.count, collision.columns);
  canvas.At(collision.earlier) = 'a';
  char& later = canvas.At(collision.later);
  later = later == 'a' ? 'x' : 'b';
  return canvas.Finish(fmt::format("The {} {}, x across. The marked ones meet in {}: first a, and then b.",
                                   collision.count,
                                   collision.is_between_blocks ? "blocks of the grid" : "threads of the block", cell));
}

}  // namespace tircheck::verifier
