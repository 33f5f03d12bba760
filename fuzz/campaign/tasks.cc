#include "fuzz/campaign/tasks.h"

#include "report/fields.h"

namespace tircheck::fuzz {
namespace {

using report::FieldReader;
using report::FieldWriter;

constexpr const char* kSource = "a worker's message";

void VisitFields(Task& task, auto& field) {
  field("run", task.run);
  field("target", task.setup.target);
  field("python", task.setup.python);
  field.Choice("floats", task.setup.floats);
  field("seconds", task.setup.seconds);
  field("seed", task.seed);
  field("first", task.first);
  field("count", task.count);
  field("favourites", task.favourites);
  field("corpus", task.corpus);
  field("fatal", task.fatal);
  task.suspect.VisitFields(field);
}

template <typename Item>
std::vector<FieldWriter> Write(std::vector<Item>& items) {
  std::vector<FieldWriter> objects(items.size());
  for (size_t i = 0; i < items.size(); ++i) items[i].VisitFields(objects[i]);
  return objects;
}

template <typename Item>
void Read(const FieldReader& field, const char* key, std::vector<Item>& items) {
  for (const rapidjson::Value& object : field.List(key)) {
    const FieldReader reader(object, kSource);
    items.emplace_back().VisitFields(reader);
  }
}

}  // namespace

std::string ToJson(Task task) {
  FieldWriter field;
  VisitFields(task, field);
  return field.Finish();
}

Task ParseTask(const std::string& json) {
  const rapidjson::Document document = report::ParseJson(json, kSource);
  const FieldReader field(document, kSource);
  Task task;
  VisitFields(task, field);
  return task;
}

std::string ToJson(Result result) {
  FieldWriter field;
  if (!result.error.empty()) field("error", result.error);
  std::vector<std::string> names;
  std::vector<int64_t> counts;
  for (const auto& [name, count] : result.counts) {
    names.push_back(name);
    counts.push_back(count);
  }
  field("names", names);
  field("counts", counts);
  field("suspects", Write(result.suspects));
  field("candidates", Write(result.candidates));
  field("finding", result.finding);
  return field.Finish();
}

Result ParseResult(const std::string& json) {
  const rapidjson::Document document = report::ParseJson(json, kSource);
  const FieldReader field(document, kSource);
  if (field.Has("error")) return {field.Get<std::string>("error")};
  if (field.Has("fatal")) return {.fatal = field.Get<std::vector<int64_t>>("fatal")};
  Result result{.finding = field.Get<std::string>("finding")};
  const auto counts = field.Get<std::vector<int64_t>>("counts");
  const auto names = field.Get<std::vector<std::string>>("names");
  for (size_t i = 0; i < names.size(); ++i) result.counts[names[i]] = counts.at(i);
  Read(field, "suspects", result.suspects);
  Read(field, "candidates", result.candidates);
  return result;
}

}  // namespace tircheck::fuzz
