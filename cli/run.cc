// `tircheck run`: one program on the interpreter.
#include "cli/commands.h"
#include "ir/read.h"
#include "report/json.h"
#include "report/terminal.h"
#include "verifier/execute.h"

namespace tircheck::cli {

int Run(const Request& request) {
  const Progress progress("running");
  const bool saves = !request.outputs_file.empty();
  const Execution execution =
      Execute(ir::ReadModule(request.paths[0]), {request.function, saves, request.race_free}, request.options);
  if (saves && !execution.fault) interpreter::WriteNpz(request.outputs_file, execution.arrays);
  Print(request.json ? report::ToJson(execution) : report::Describe(execution));
  return execution.fault ? kRefuted : kPassed;
}

}  // namespace tircheck::cli
