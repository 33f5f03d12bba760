#include "fuzz/baseline.h"

#include <fmt/core.h>

#include <set>

#include "ir/read.h"
#include "ir/text.h"
#include "report/fields.h"
#include "report/files.h"

namespace tircheck::fuzz {
namespace {

constexpr uint64_t kVersion = 1;

}  // namespace

std::vector<Signature> ReadBaseline(const std::string& path) {
  const rapidjson::Document document = report::ParseJson(ir::ReadText(path), path);
  const report::FieldReader file(document, path);
  file.RequireVersion("baseline", kVersion);
  std::vector<Signature> signatures;
  for (const rapidjson::Value& item : file.List("findings")) {
    const report::FieldReader field(item, path);
    signatures.emplace_back().VisitFields(field);
  }
  return signatures;
}

void WriteBaseline(const std::filesystem::path& path, std::vector<Signature> signatures) {
  std::set<std::string> lines;
  for (Signature& signature : signatures) {
    report::FieldWriter field;
    signature.VisitFields(field);
    lines.insert("\n  " + field.Finish());
  }
  report::WriteFile(path, fmt::format("{{\"version\": {}, \"findings\": [{}\n]}}\n", kVersion, Join(lines, ",")));
}

}  // namespace tircheck::fuzz
