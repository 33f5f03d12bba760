#include "fuzz/corpus.h"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "ir/error.h"
#include "ir/read.h"
#include "ir/well_formed.h"

namespace tircheck::fuzz {

ir::Module Isolate(const ir::Module& module, const ir::Function& function) {
  if (!function.body || module.fixes_vscale)
    throw InputError(
        fmt::format("{}: cannot model {}", module.source, function.body ? "scalable vectors" : function.unsupported));
  const ir::Inspection inspection = ir::Inspect(module, function);
  if (const auto& defect = inspection.defect)
    throw InputError(fmt::format("{}: {}", module.Place(defect->stmt ? defect->stmt->line : 0), defect->message));
  if (!inspection.callees.empty())
    throw InputError(fmt::format("{}: {} calls another function", module.source, function.name));
  ir::Function alone = function;
  alone.name = "main";
  std::erase_if(alone.attrs, [](const auto& attr) { return attr.first == "global_symbol"; });
  alone.attrs.emplace_back("global_symbol", ir::Annotation{ir::Annotation::Kind::kString, ir::StringImm(alone.name)});
  return {"program.py", {alone}};
}

std::vector<std::string> ReadCorpus(const std::string& folder) {
  std::error_code error;
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, error)) {
    if (entry.path().extension() == ".py" || entry.path().extension() == ".json") paths.insert(entry.path());
  }
  if (error) throw InputError(fmt::format("cannot read {}: {}", folder, error.message()));
  std::vector<std::string> corpus;
  for (const std::filesystem::path& path : paths) {
    const ir::Module module = ir::ReadModule(path);
    for (const ir::Function& function : module.functions) {
      if (!function.body || ir::Inspect(module, function).callees.empty())
        corpus.push_back(ToJson(Case{Isolate(module, function)}));
    }
  }
  if (corpus.empty()) throw InputError(folder + " holds no program");
  return corpus;
}

}  // namespace tircheck::fuzz
