#include <fmt/core.h>

#include <thread>

#include "cli/options.h"
#include "cli/process.h"
#include "ir/error.h"

namespace tircheck::cli {
namespace {

int Main(int argc, char** argv) {
  try {
    return ParseAndRun(argc, argv);
  } catch (const InputError& error) {
    PrintError(fmt::format("tircheck: {}\n", error.what()));
    return kUnusable;
  } catch (const Unsupported& construct) {
    PrintError(fmt::format("unknown: cannot model {}\n", construct.what()));
  } catch (const std::bad_alloc&) {
    PrintError("unknown: the machine ran out of memory\n");
  } catch (const std::exception& limit) {
    PrintError(fmt::format("unknown: {}\n", limit.what()));
  }
  return kUndecided;
}

}  // namespace
}  // namespace tircheck::cli

int main(int argc, char** argv) {
  tircheck::cli::TuneProcess();
  int status = 0;
  std::thread([&] { status = tircheck::cli::Main(argc, argv); }).join();
  return status;
}
