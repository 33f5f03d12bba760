// The page of an index map: a buffer's elements, numbered, as they lie before and after it.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "interpreter/inputs.h"
#include "ir/text.h"
#include "report/pages/markup.h"
#include "report/pages/pages.h"
#include "report/terminal.h"
#include "verifier/remap/remapping.h"

namespace tircheck::report {
namespace {

using Point = std::vector<int64_t>;

constexpr int64_t kMostSquares = 4096;
/// A buffer of one axis is folded into rows of this length.
constexpr int64_t kFold = 32;
constexpr int kSquareWidth = 32;
constexpr int kSquareHeight = 20;

/// The last axis runs across, and the others down.
class Grid {
 public:
  /// Makes room for a cell that may stay empty.
  void Reserve(const Point& cell) {
    const auto [row, column] = Split(cell);
    rows_.insert(row);
    columns_.insert(column);
    squares_[{row, column}].cell = cell;
  }

  /// Elements are coloured by `hue`.
  void Put(const Point& cell, size_t number, const Point& element, int64_t hue, bool is_guilty) {
    Reserve(cell);
    Square& square = squares_[Split(cell)];
    square.elements.push_back(fmt::format("[{}]", fmt::join(element, ", ")));
    square.number = number;
    square.hue = hue;
    square.is_guilty |= is_guilty || square.elements.size() > 1;
  }

  std::string Figure(const std::string& caption) const {
    std::map<Point, int> tops;
    std::map<int64_t, int> lefts;
    size_t longest = 0;
    const auto name_of = [](const Point& row) { return fmt::format("{}", fmt::join(row, ", ")); };
    for (const Point& row : rows_) longest = std::max(longest, name_of(row).size());
    int x = 7 * static_cast<int>(longest) + 8;
    int y = kSquareHeight;
    std::string svg;
    for (const Point& row : rows_) {
      svg += fmt::format("<text class=label x={} y={}>{}</text>", x - 6, y + 13, name_of(row));
      tops[row] = std::exchange(y, y + kSquareHeight);
    }
    for (const int64_t column : columns_) {
      svg += fmt::format("<text class=\"label top\" x={} y=13>{}</text>", x + kSquareWidth / 2, column);
      lefts[column] = std::exchange(x, x + kSquareWidth);
    }
    for (const auto& [place, square] : squares_) svg += Draw(square, lefts[place.second], tops[place.first]);
    return fmt::format(
        "<figure><figcaption>{0}</figcaption><svg role=img aria-label=\"{0}\" width={1} height={2} "
        "viewBox=\"0 0 {1} {2}\">{3}</svg></figure>\n",
        Escape(caption), x, y, svg);
  }

 private:
  struct Square {
    Point cell;
    std::vector<std::string> elements;
    size_t number = 0;
    int64_t hue = 0;
    bool is_guilty = false;
  };

  static std::pair<Point, int64_t> Split(const Point& cell) {
    if (cell.size() == 1) return {{cell[0] & -kFold}, cell[0] & (kFold - 1)};
    return cell.empty() ? std::pair<Point, int64_t>() : std::pair(Point(cell.begin(), cell.end() - 1), cell.back());
  }

  static std::string Draw(const Square& square, int x, int y) {
    const bool is_empty = square.elements.empty();
    const std::string style = is_empty ? "class=padding"
                              : square.is_guilty
                                  ? "class=x"
                                  : fmt::format("class=element style=\"fill: hsl({} 70% 82%)\"", square.hue);
    const std::string box = fmt::format("<rect {} x={} y={} width={} height={}><title>[{}] holds {}</title></rect>",
                                        style, x, y, kSquareWidth - 2, kSquareHeight - 2, fmt::join(square.cell, ", "),
                                        is_empty ? "nothing" : Join(square.elements, " and "));
    return is_empty ? box
                    : box + fmt::format("<text x={} y={}>{}</text>", x + kSquareWidth / 2 - 1, y + 13,
                                        square.elements.size() > 1 ? "×" + std::to_string(square.elements.size())
                                                                   : std::to_string(square.number));
  }

  std::set<Point> rows_;
  std::set<int64_t> columns_;
  std::map<std::pair<Point, int64_t>, Square> squares_;
};

/// Returns whether the whole of the new buffer fits.
bool ReservePadding(const RemapDrawing& drawing, Grid& grid) {
  if (!drawing.is_whole || drawing.moves.empty()) return false;
  Point extents = drawing.to.value_or(Point(drawing.moves[0].second.size(), 1));
  for (const Point& image : drawing.moves | std::views::values) {
    for (size_t axis = 0; !drawing.to && axis < image.size(); ++axis)
      extents[axis] = std::max(extents[axis], std::min(image[axis], kMostSquares) + 1);
  }
  const int64_t count = interpreter::Span(extents, {}, 0);
  for (int64_t position = 0; count <= kMostSquares && position < count; ++position)
    grid.Reserve(verifier::ElementAt(position, extents));
  return count <= kMostSquares;
}

std::string Figures(const RemapDrawing& drawing, const RemapVerdict& verdict) {
  Grid before;
  Grid after;
  const std::vector<Point> guilty = verdict.witness.value_or(RemapWitness{}).indices;
  std::map<Point, int64_t> hues;
  for (size_t number = 0; number < drawing.moves.size(); ++number) {
    const auto& [element, image] = drawing.moves[number];
    const Point row = element.size() > 1 ? Point(element.begin(), element.end() - 1) : Point{element[0] / 8};
    // Neighbours get hues that lie far apart, and none is red.
    const int64_t hue = hues.try_emplace(row, 35 + std::ssize(hues) * 107 % 280).first->second;
    before.Put(element, number, element, hue, std::ranges::contains(guilty, element));
    after.Put(image, number, element, hue, std::ranges::contains(guilty, element));
  }
  const bool has_padding = ReservePadding(drawing, after);
  const std::string sizes =
      Join(drawing.sizes, "", [](const auto& size) { return fmt::format(", {} = {}", size.first, size.second); });
  return before.Figure(fmt::format("Before, with the shape ({}){}. {} numbered, and a row has one colour.",
                                   fmt::join(drawing.shape, ", "), sizes,
                                   drawing.is_whole ? "The elements are" : "Those of one corner are")) +
         after.Figure(
             std::string("After. ") +
             (has_padding ? "A dashed cell is padding." : "Only the cells that those elements reach are drawn.") +
             (guilty.empty() ? "" : " The red ones are at fault."));
}

}  // namespace

std::string ToHtml(const RemapRequest& request, const RemapVerdict& verdict,
                   const std::optional<RemapDrawing>& drawing) {
  return HtmlPage(fmt::format("{} over ({})", request.map, request.shape),
                  "<pre>" + Escape(Describe(verdict)) + "</pre>\n" +
                      (drawing ? Figures(*drawing, verdict) : "<p>No sizes were found at which to draw it.</p>\n"));
}

}  // namespace tircheck::report
