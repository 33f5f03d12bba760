// `tircheck remap`: one index map.
#include "verifier/remap/remap.h"

#include <chrono>

#include "cli/commands.h"
#include "report/json.h"
#include "report/terminal.h"

namespace tircheck::cli {

int Remap(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  const RemapVerdict verdict = CheckRemap(request.remap, request.options);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  Print(request.json ? report::ToJson(verdict, taken.count()) : report::Describe(verdict));
  return StatusOf({.verdict = {.status = verdict.status}});
}

}  // namespace tircheck::cli
