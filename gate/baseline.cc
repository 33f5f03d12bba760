#include "gate/baseline.h"

#include <fmt/core.h>

#include <map>

#include "ir/print.h"
#include "ir/read.h"
#include "ir/text.h"
#include "report/fields.h"
#include "report/files.h"

namespace tircheck::gate {
namespace {

constexpr uint64_t kVersion = 1;

/// The fields by which a refutation is recognised. The others in the file are for its readers.
void VisitIdentity(auto& entry, auto& field) {
  field("pass", entry.pass);
  field("function", entry.function);
  field("kind", entry.kind);
  field("program", entry.program);
}

std::string IdentityOf(const Entry& entry) {
  report::FieldWriter writer;
  VisitIdentity(entry, writer);
  return writer.Finish();
}

}  // namespace

Baseline::Baseline(const std::string& path) {
  if (path.empty()) return;
  const rapidjson::Document document = report::ParseJson(ir::ReadText(path), path);
  const report::FieldReader file(document, path);
  file.RequireVersion("baseline", kVersion);
  for (const rapidjson::Value& item : file.List("refutations")) {
    Entry entry;
    const report::FieldReader reader(item, path);
    VisitIdentity(entry, reader);
    known_.insert(IdentityOf(entry));
  }
}

bool Baseline::Has(const Entry& refutation) const { return known_.contains(IdentityOf(refutation)); }

size_t Baseline::CountAbsent(const std::vector<Entry>& entries) const {
  std::set<std::string> absent = known_;
  for (const Entry& entry : entries) absent.erase(IdentityOf(entry));
  return absent.size();
}

size_t Baseline::Write(const std::string& path, const std::vector<Entry>& entries) {
  std::map<std::string, std::string> lines;
  for (const Entry& entry : entries) {
    if (entry.status != Verdict::Status::kRefuted) continue;
    report::FieldWriter writer;
    VisitIdentity(entry, writer);
    writer("reason", entry.reason);
    writer("test", entry.test);
    // The file must not depend on the order in which tests ran.
    std::string& line = lines[IdentityOf(entry)];
    if (line.empty() || writer.Finish() < line) line = writer.Finish();
  }
  report::WriteFile(path, fmt::format("{{\"version\": {}, \"refutations\": [{}\n]}}\n", kVersion,
                                      Join(lines, ",", [](const auto& line) { return "\n  " + line.second; })));
  return lines.size();
}

std::string Baseline::Identify(const ir::Module& before) {
  // FNV-1a, since std::hash may change with the library.
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : ir::PrintModule(before)) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

}  // namespace tircheck::gate
