// A refutation is a failure, and anything else that fails the run an error. What is excused is skipped.
#include <fmt/core.h>

#include <map>

#include "ir/names.h"
#include "report/pages/markup.h"
#include "report/pages/pages.h"

namespace tircheck::report {

std::string ToJunit(const std::string& title, const std::vector<Row>& rows) {
  std::string cases;
  std::map<std::string_view, int> counts;
  // CI systems merge the cases that have one name.
  std::map<std::string, ir::Names> names;
  double seconds = 0;
  for (const Row& row : rows) {
    const std::string_view tag = row.passes()               ? "system-out"
                                 : !row.fails               ? "skipped"
                                 : row.verdict == "refuted" ? "failure"
                                                            : "error";
    ++counts[tag];
    seconds += row.seconds;
    std::string attributes = row.passes() ? "" : fmt::format(" message=\"{}\"", Escape(row.headline()));
    if (row.fails) attributes += fmt::format(" type=\"{}\"", Escape(row.kind.empty() ? row.verdict : row.kind));
    cases += fmt::format("<testcase classname=\"{0}\" name=\"{1}\" time=\"{2:.6f}\"><{3}{4}>{5}</{3}></testcase>\n",
                         Escape(row.pass.empty() ? "tircheck" : row.pass), Escape(names[row.pass].Take(row.subject)),
                         row.seconds, tag, attributes, Escape(row.text));
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" "
      "errors=\"{}\" skipped=\"{}\" time=\"{:.6f}\">\n{}</testsuite>\n</testsuites>\n",
      Escape(title), rows.size(), counts["failure"], counts["error"], counts["skipped"], seconds, cases);
}

}  // namespace tircheck::report
