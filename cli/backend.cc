// `tircheck backend`: a program's generated code against the interpreter.
#include "backends/backend.h"

#include "backends/bundle_files.h"
#include "backends/device/device.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "ir/read.h"
#include "report/json.h"
#include "report/replay.h"
#include "report/terminal.h"

namespace tircheck::cli {

int ServeDevice(const Request& /*request*/) {
  backends::ServeDevice();
  return kPassed;
}

int Backend(const Request& request) {
  const std::string& path = request.paths[0];
  const BackendOptions& given = request.backend;
  const bool is_bundle = std::filesystem::is_directory(path);
  if (is_bundle && !(given.target.empty() && given.config.empty()))
    throw InputError("a bundle is compiled already, so it takes no --target or --config");
  if (!is_bundle && given.target.empty()) throw InputError("a program needs --target llvm, c, opencl or cuda");
  const backends::Request job{
      is_bundle ? backends::ReadBundle(path) : backends::Bundle{ir::ReadText(path), path, given.target},
      given.config.empty() ? "{}" : given.config, given.save_folder};
  backends::Workers workers(given.python.empty() ? "python3" : given.python,
                            {std::filesystem::read_symlink("/proc/self/exe"), kServeDevice});
  const Progress progress("compiling and running");
  report::Record record = backends::CheckBackend(workers, job, request.options);
  record.replay = report::BackendCommand(
      path, {{"--target", given.target}, {"--config", given.config}, {"--python", given.python}}, request.options);
  Print(request.json ? report::ToJson(record) : report::Describe(record));
  Outputs outputs(request, true);
  outputs.Add(record);
  outputs.Finish();
  return StatusOf(record);
}

}  // namespace tircheck::cli
