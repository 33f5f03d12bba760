// The reports that go to files: JUnit's XML for CI, and a page for a browser.
#pragma once

#include "report/pages/row.h"

namespace tircheck::report {

/// Each is empty unless it is wanted.
struct PageFiles {
  std::string junit = {};
  std::string html = {};

  bool any() const { return !junit.empty() || !html.empty(); }
};

/// `title` says what was run. Throws InputError.
void WritePages(const PageFiles& files, const std::string& title, const std::string& summary,
                const std::vector<Row>& rows);

std::string ToJunit(const std::string& title, const std::vector<Row>& rows);
std::string ToHtml(const std::string& title, const std::string& summary, const std::vector<Row>& rows);
std::string ToHtml(const RemapRequest& request, const RemapVerdict& verdict,
                   const std::optional<RemapDrawing>& drawing);

}  // namespace tircheck::report
