#include "report/pages/row.h"

#include "ir/text.h"
#include "report/fields.h"
#include "report/json.h"
#include "report/terminal.h"

namespace tircheck::report {

Row RowOf(const Record& record) {
  Row row = RowOf(ToJson(record), record.error.empty() ? Describe(record) : record.error + "\n");
  row.listings = record.verdict.evidence.listings;
  return row;
}

Row RowOf(const std::string& json, std::string text) {
  const std::string source = "a verdict";
  const rapidjson::Document document = ParseJson(json, source);
  const FieldReader field(document, source);
  const auto optional = [&](const char* key) { return field.Has(key) ? field.Get<std::string>(key) : ""; };
  std::vector subjects{optional("after"), optional("function")};
  std::erase(subjects, "");
  Row row{field.Has("verdict") ? optional("verdict") : "unreadable",
          optional("pass"),
          subjects.empty() ? optional("before") : Join(subjects, ": "),
          optional("kind"),
          optional("method"),
          std::move(text),
          field.Get<double>("seconds")};
  row.fails = !row.passes();
  if (field.Has("witness") && field.Object("witness").Has("picture")) {
    const FieldReader picture = field.Object("witness").Object("picture");
    row.picture = {picture.Get<std::string>("caption"), picture.Get<std::vector<std::string>>("rows")};
  }
  return row;
}

}  // namespace tircheck::report
