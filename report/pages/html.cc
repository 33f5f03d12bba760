// The page of a pipeline, a gate or a campaign: what did not pass, in full, and then a table of every pair.
#include <fmt/core.h>

#include <algorithm>

#include "report/pages/diff.h"
#include "report/pages/markup.h"
#include "report/pages/pages.h"

namespace tircheck::report {
namespace {

std::string Figure(const Picture& picture) {
  size_t columns = 1;
  for (const std::string& row : picture.rows) columns = std::max(columns, row.size());
  const size_t pitch = columns > 32 || picture.rows.size() > 16 ? 13 : 22;
  std::string marks;
  for (size_t y = 0; y < picture.rows.size(); ++y) {
    for (size_t x = 0; x < picture.rows[y].size(); ++x) {
      const char mark = picture.rows[y][x];
      const bool is_lettered = mark == 'a' || mark == 'b';
      marks += fmt::format("<rect x={0} y={1} width={2} height={2}{3} />", x * pitch, y * pitch, pitch - 2,
                           is_lettered || mark == 'x' ? fmt::format(" class={}", mark) : "");
      if (is_lettered)
        marks += fmt::format("<text x={} y={}>{}</text>", x * pitch + pitch / 2 - 1, y * pitch + pitch / 2 + 3, mark);
    }
  }
  return fmt::format(
      "<figure><svg role=img aria-label=\"{0}\" width={1} height={2} viewBox=\"0 0 {1} {2}\">{3}</svg>"
      "<figcaption>{0}</figcaption></figure>\n",
      Escape(picture.caption), columns * pitch, picture.rows.size() * pitch, marks);
}

std::string Section(const Row& row, size_t number) {
  return fmt::format(
      "<section id=pair{0}><h2><span class=\"{1}\">{1}</span> {2} {3}{4}</h2>\n<pre>{5}</pre>\n{6}{7}</section>\n",
      number, Escape(row.verdict), Escape(row.pass), Escape(row.subject), row.fails ? "" : " (does not fail the run)",
      Escape(row.text), row.picture ? Figure(*row.picture) : "", DiffTable(row.listings));
}

bool HasSection(const Row& row) { return row.fails || row.verdict == "refuted" || row.verdict == "invalid"; }

std::string TableRow(const Row& row, size_t number) {
  const std::string_view headline = row.headline();
  const size_t colon = headline.starts_with(row.verdict + ": ") ? row.verdict.size() + 2 : 0;
  const std::string reason = Escape(headline.substr(colon));
  const std::string diff = HasSection(row) ? "" : DiffTable(row.listings);
  return fmt::format(
      "<tr><td class=number>{0}</td><td>{1}</td><td>{2}</td><td class=\"{3}\">{3}</td><td>{4}</td>"
      "<td class=number>{5:.1f} ms</td><td>{6}</td></tr>\n{7}",
      number, Escape(row.pass), Escape(row.subject), Escape(row.verdict), Escape(row.method), 1e3 * row.seconds,
      HasSection(row) ? fmt::format("<a href=\"#pair{}\">{}</a>", number, reason) : reason,
      diff.empty() ? ""
                   : "<tr class=more><td></td><td colspan=6><details><summary>what changed</summary>" + diff +
                         "</details></td></tr>\n");
}

}  // namespace

std::string ToHtml(const std::string& title, const std::string& summary, const std::vector<Row>& rows) {
  std::string body = summary.empty() ? "" : "<pre>" + Escape(summary) + "</pre>\n";
  for (const bool fails : {true, false}) {
    for (size_t i = 0; i < rows.size(); ++i) {
      if (HasSection(rows[i]) && rows[i].fails == fails) body += Section(rows[i], i + 1);
    }
  }
  body +=
      "<section><h2>In order</h2>\n<table class=pairs><thead><tr><th></th><th>Pass</th><th>Of</th><th>Verdict</th>"
      "<th>Method</th><th class=number>Time</th><th>Reason</th></tr></thead><tbody>\n";
  for (size_t i = 0; i < rows.size(); ++i) body += TableRow(rows[i], i + 1);
  return HtmlPage(title, body + "</tbody></table></section>\n");
}

}  // namespace tircheck::report
