#include "report/fields.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>

#include "ir/text.h"

namespace tircheck::report {

rapidjson::Document ParseJson(const std::string& text, const std::string& file) {
  rapidjson::Document document;
  if (!document.Parse<rapidjson::kParseIterativeFlag>(text.data(), text.size()).HasParseError()) return document;
  const auto line = std::ranges::count(std::string_view(text).substr(0, document.GetErrorOffset()), '\n') + 1;
  throw InputError(file, static_cast<int>(line),
                   std::string("invalid JSON: ") + rapidjson::GetParseError_En(document.GetParseError()));
}

void FieldWriter::operator()(const char* key, const std::vector<std::string>& texts) {
  Add(key, "[" + Join(texts, ", ", Quote) + "]");
}

void FieldWriter::operator()(const char* key, const std::vector<int64_t>& numbers) {
  Add(key, "[" + Join(numbers, ", ", [](int64_t number) { return std::to_string(number); }) + "]");
}

void FieldWriter::operator()(const char* key, const std::vector<FieldWriter>& objects) {
  Add(key, "[" + Join(objects, ", ", [](const FieldWriter& object) { return object.Finish(); }) + "]");
}

void FieldWriter::operator()(const char* key, double number) { Add(key, fmt::format("{}", number)); }

std::string FieldWriter::Quote(const std::string& text) {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer>(buffer).String(text.data(), text.size());
  return {buffer.GetString(), buffer.GetSize()};
}

void FieldWriter::Add(const char* key, const std::string& value) {
  members_ += fmt::format("{}\"{}\": {}", members_.empty() ? "" : ", ", key, value);
}

void FieldReader::operator()(const char* key, std::string& text) const {
  text = Find(key, &rapidjson::Value::IsString).GetString();
}

void FieldReader::operator()(const char* key, std::vector<std::string>& texts) const {
  for (const rapidjson::Value& item : List(key)) {
    if (!item.IsString()) throw InputError(fmt::format("{}: {} must be a list of strings", file_, key));
    texts.emplace_back(item.GetString());
  }
}

void FieldReader::RequireVersion(std::string_view noun, uint64_t known) const {
  if (const auto version = Get<uint64_t>("version"); version != known)
    throw InputError(fmt::format("{}: the {} has version {}; this tircheck reads {}", file_, noun, version, known));
}

const rapidjson::Value& FieldReader::Find(const char* key, bool (rapidjson::Value::*has_type)() const) const {
  if (object_.IsObject() && object_.HasMember(key) && (object_[key].*has_type)()) return object_[key];
  throw InputError(fmt::format("{}: the field {} is missing, or has the wrong type", file_, key));
}

void FieldReader::operator()(const char* key, std::vector<int64_t>& numbers) const {
  numbers.clear();
  for (const rapidjson::Value& item : List(key)) {
    if (!item.IsInt64()) throw InputError(file_ + ": " + key + " must be a list of integers");
    numbers.push_back(item.GetInt64());
  }
}

}  // namespace tircheck::report
