#include "report/pages/pages.h"

#include "report/files.h"

namespace tircheck::report {

void WritePages(const PageFiles& files, const std::string& title, const std::string& summary,
                const std::vector<Row>& rows) {
  if (!files.junit.empty()) WriteFile(files.junit, ToJunit(title, rows));
  if (!files.html.empty()) WriteFile(files.html, ToHtml(title, summary, rows));
}

}  // namespace tircheck::report
