#include "report/pages/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

// dtl 1.20 has a mistake in a template that nothing uses.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wtemplate-body"
#include <dtl/dtl.hpp>
#pragma GCC diagnostic pop

#include "ir/text.h"
#include "report/pages/markup.h"

namespace tircheck::report {
namespace {

/// Matching lines up takes the square of their number, so only so many round the first marked one are compared.
constexpr int64_t kComparedLines = 2000;
constexpr int64_t kContext = 3;
/// Past this many rows, changes that are not marked are left out.
constexpr int64_t kMostChanges = 300;
constexpr size_t kLongestLine = 2000;

struct Lines {
  explicit Lines(const ir::Listing& listing) : marked(listing.marked) {
    for (const auto line : std::views::split(listing.text, '\n')) all.emplace_back(line);
    const int64_t middle = marked.empty() ? 0 : marked[0];
    first = std::clamp<int64_t>(middle - kComparedLines / 2, 0, std::max<int64_t>(std::ssize(all) - kComparedLines, 0));
  }

  /// A loop more or less changes the indentation of all inside it.
  std::vector<std::string_view> Compared() const {
    std::vector<std::string_view> lines;
    for (const std::string_view line : all | std::views::drop(first) | std::views::take(kComparedLines))
      lines.push_back(line.substr(std::min(line.find_first_not_of(' '), line.size())));
    return lines;
  }

  bool IsMarked(int64_t number) const { return std::ranges::contains(marked, number); }

  /// `number` is 0 where this side has no line.
  std::string Cells(int64_t number, std::string_view style) const {
    if (number == 0) return "<td></td><td></td>";
    const std::string_view line = all[number - 1];
    // Half the indentation leaves room for two programs.
    const size_t indentation = std::min(line.find_first_not_of(' '), line.size());
    return fmt::format("<td class=number>{}</td><td class=\"{}\">{}{}</td>", number,
                       IsMarked(number) ? "guilty" : style, Escape(line.substr(indentation / 2, kLongestLine)),
                       line.size() > kLongestLine ? " ..." : "");
  }

  const std::vector<int64_t>& marked;
  std::vector<std::string_view> all;
  int64_t first;
};

struct Aligned {
  int64_t before;
  int64_t after;
  bool is_changed;
};

std::vector<Aligned> Align(const Lines& before, const Lines& after) {
  dtl::Diff<std::string_view> diff(before.Compared(), after.Compared());
  diff.compose();
  std::vector<Aligned> rows;
  // The next row of the present change that lacks a line, on each side.
  std::array<size_t, 2> open{};
  std::array next{before.first, after.first};
  for (const auto& [line, edit] : diff.getSes().getSequence()) {
    if (edit.type == dtl::SES_COMMON) {
      rows.push_back({++next[0], ++next[1], false});
      open.fill(rows.size());
      continue;
    }
    const int side = edit.type == dtl::SES_ADD ? 1 : 0;
    if (open[side] == rows.size()) rows.push_back({0, 0, true});
    Aligned& row = rows[open[side]++];
    (side == 0 ? row.before : row.after) = ++next[side];
  }
  return rows;
}

}  // namespace

std::string DiffTable(const std::array<ir::Listing, 2>& listings) {
  const Lines before(listings[0]);
  const Lines after(listings[1]);
  const std::vector<Aligned> rows = Align(before, after);
  std::vector<bool> is_shown(rows.size());
  for (int64_t i = 0, changes = 0; i < std::ssize(rows); ++i) {
    if (before.IsMarked(rows[i].before) || after.IsMarked(rows[i].after) ||
        (rows[i].is_changed && ++changes <= kMostChanges))
      std::fill(is_shown.begin() + std::max<int64_t>(i - kContext, 0),
                is_shown.begin() + std::min(i + kContext + 1, std::ssize(rows)), true);
  }
  if (!std::ranges::contains(is_shown, true)) return "";
  std::string table =
      "<table "
      "class=diff><colgroup><col><col><col><col></colgroup>\n<tr><th></th><th>before</th><th></th><th>after</th></"
      "tr>\n";
  const auto gap = [&](const std::string& text) { table += "<tr><td colspan=4 class=gap>" + text + "</td></tr>\n"; };
  for (size_t i = 0, hidden = 0; i <= rows.size(); ++i) {
    if (i < rows.size() && !is_shown[i]) {
      ++hidden;
      continue;
    }
    if (hidden > 0) gap(Count(static_cast<int64_t>(std::exchange(hidden, 0)), "line") + " not shown");
    if (i == rows.size()) break;
    table += fmt::format("<tr>{}{}</tr>\n", before.Cells(rows[i].before, rows[i].is_changed ? "gone" : ""),
                         after.Cells(rows[i].after, rows[i].is_changed ? "come" : ""));
  }
  if (std::max(std::ssize(before.all), std::ssize(after.all)) > kComparedLines)
    gap(fmt::format("only {} lines of each side were compared", kComparedLines));
  return table + "</table>\n";
}

}  // namespace tircheck::report
