// libFuzzer's entry point for our two readers. Any text must give a program or one of our two errors, and a program
// that is well-formed must print.
#include <cstdlib>

#include "ir/error.h"
#include "ir/print.h"
#include "ir/read.h"
#include "ir/well_formed.h"

namespace {

using namespace tircheck;

void Exercise(const ir::Module& module) {
  for (const ir::Function& function : module.functions) {
    if (!function.body || ir::Inspect(module, function).defect) return;
  }
  ir::PrintModule(module);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr int kNotForCorpus = -1;
  static const bool kWantsJson = std::getenv("TIRCHECK_FUZZ_JSON") != nullptr;
  std::string text(reinterpret_cast<const char*>(data), size);
  if (ir::IsJson(text) != kWantsJson) return kNotForCorpus;
  try {
    Exercise(ir::ParseModule(std::move(text), "fuzzed"));
  } catch (const InputError&) {   // NOLINT(bugprone-empty-catch): a right answer
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
