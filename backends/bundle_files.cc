#include "backends/bundle_files.h"

#include <fmt/core.h>

#include "ir/read.h"
#include "report/files.h"

namespace tircheck::backends {
namespace {

constexpr uint64_t kVersion = 1;
constexpr const char* kIndex = "bundle.json";
constexpr const char* kLowered = "lowered.py";

const char* ProgramFile(bool is_json) { return is_json ? "program.json" : "program.py"; }
const char* KernelFile(const Target& target) { return target.kind == "cuda" ? "kernels.cu" : "kernels.cl"; }

}  // namespace

void RequireRoomForBundle(const std::filesystem::path& folder) {
  if (!exists(folder) || (is_directory(folder) && is_empty(folder))) return;
  if (!exists(folder / kIndex))
    throw InputError(fmt::format("cannot save into {}, which is neither empty nor a bundle", folder.string()));
  ReadBundle(folder);
}

void WriteBundle(const std::filesystem::path& folder, const Bundle& bundle) {
  const bool is_json = ir::IsJson(bundle.program);
  report::WriteFile(folder / ProgramFile(is_json), bundle.program);
  report::WriteFile(folder / kLowered, bundle.lowered);
  report::WriteFile(folder / KernelFile(Target(bundle.target)), bundle.kernels);
  report::FieldWriter field;
  field("version", kVersion);
  field("target", bundle.target);
  field("is_json", is_json);
  report::WriteFile(folder / kIndex, field.Finish() + "\n");
}

Bundle ReadBundle(const std::filesystem::path& folder) {
  const std::string index = folder / kIndex;
  const rapidjson::Document document = report::ParseJson(ir::ReadText(index), index);
  const report::FieldReader field(document, index);
  field.RequireVersion("bundle", kVersion);
  Bundle bundle{.source = folder / ProgramFile(field.Get<bool>("is_json")), .target = field.Get<std::string>("target")};
  const Target target(bundle.target, index + ": the target");
  if (!target.is_gpu()) throw InputError(index, 1, "a bundle is for opencl or cuda");
  bundle.program = ir::ReadText(bundle.source);
  bundle.lowered = ir::ReadText(folder / kLowered);
  if (bundle.lowered.empty()) throw InputError(folder / kLowered, 1, "the file is empty");
  bundle.kernels = ir::ReadText(folder / KernelFile(target));
  return bundle;
}

}  // namespace tircheck::backends
