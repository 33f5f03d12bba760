// `tircheck remap`: one index map.
#include "verifier/remap/remap.h"

#include <chrono>

#include "cli/commands.h"
#include "report/files.h"
#include "report/json.h"
#include "report/terminal.h"

namespace tircheck::cli {

int Remap(const Request& request) {
  const Progress progress("proving");
  const auto start = std::chrono::steady_clock::now();
  const RemapVerdict verdict = CheckRemap(request.remap, request.options);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const std::string json = report::ToJson(verdict, taken.count());
  Print(request.json ? json : report::Describe(verdict));
  if (!request.pages.junit.empty()) {
    report::Row row = report::RowOf(json, report::Describe(verdict));
    row.subject = request.remap.map;
    report::WriteFile(request.pages.junit, report::ToJunit(request.title, {row}));
  }
  if (!request.pages.html.empty())
    report::WriteFile(request.pages.html,
                      report::ToHtml(request.remap, verdict, DrawRemap(request.remap, request.options, verdict)));
  return StatusOf({.verdict = {.status = verdict.status}});
}

}  // namespace tircheck::cli
