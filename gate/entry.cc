#include "gate/entry.h"

#include <fmt/core.h>

#include "report/fields.h"

namespace tircheck::gate {
namespace {

void VisitEntry(auto& entry, auto& field) {
  field("key", entry.key);
  field("pass", entry.pass);
  field("function", entry.function);
  field("omission", entry.omission);
  field("covers", entry.covers);
  field("test", entry.test);
  field.Choice("status", entry.status);
  field("kind", entry.kind);
  field("reason", entry.reason);
  field("program", entry.program);
  field("fails", entry.fails);
  field("text", entry.text);
  field("json", entry.json);
  field("before", entry.listings[0].text);
  field("before_marked", entry.listings[0].marked);
  field("after", entry.listings[1].text);
  field("after_marked", entry.listings[1].marked);
}

}  // namespace

std::string Hash(std::string_view text) { return fmt::format("{:016x}", std::hash<std::string_view>()(text)); }

std::string LineOf(const Entry& entry) {
  report::FieldWriter writer;
  VisitEntry(entry, writer);
  return writer.Finish() + "\n";
}

Entry ParseEntry(const std::string& line, const std::string& file) {
  const rapidjson::Document document = report::ParseJson(line, file);
  const report::FieldReader reader(document, file);
  Entry entry;
  VisitEntry(entry, reader);
  return entry;
}

}  // namespace tircheck::gate
