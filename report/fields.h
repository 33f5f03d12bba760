// Reads and writes the JSON objects of our own files and messages. One list of fields serves both ways.
#pragma once

// RapidJSON 1.1 has a mistake in a template that nothing uses.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wtemplate-body"
#include <rapidjson/document.h>
#pragma GCC diagnostic pop

#include <string>
#include <vector>

#include "ir/error.h"

namespace tircheck::report {

/// Throws InputError.
rapidjson::Document ParseJson(const std::string& text, const std::string& file);

class FieldWriter {
 public:
  void operator()(const char* key, const std::string& text) { Add(key, Quote(text)); }
  void operator()(const char* key, const std::vector<std::string>& texts);
  void operator()(const char* key, bool flag) { Add(key, flag ? "true" : "false"); }
  void operator()(const char* key, uint64_t number) { Add(key, std::to_string(number)); }
  void operator()(const char* key, int64_t number) { Add(key, std::to_string(number)); }
  void operator()(const char* key, const std::vector<int64_t>& numbers);
  void operator()(const char* key, const std::vector<FieldWriter>& objects);
  void operator()(const char* key, double number);
  template <typename Enum>
  void Choice(const char* key, Enum value) {
    (*this)(key, static_cast<uint64_t>(value));
  }

  /// On one line.
  std::string Finish() const { return "{" + members_ + "}"; }

 private:
  static std::string Quote(const std::string& text);
  void Add(const char* key, const std::string& value);

  std::string members_;
};

/// Throws InputError for a field that is missing or has another type.
class FieldReader {
 public:
  FieldReader(const rapidjson::Value& object, std::string file) : object_(object), file_(std::move(file)) {}

  void operator()(const char* key, std::string& text) const;
  void operator()(const char* key, std::vector<std::string>& texts) const;
  void operator()(const char* key, std::vector<int64_t>& numbers) const;
  void operator()(const char* key, bool& flag) const { flag = Find(key, &rapidjson::Value::IsBool).GetBool(); }
  void operator()(const char* key, uint64_t& number) const {
    number = Find(key, &rapidjson::Value::IsUint64).GetUint64();
  }
  void operator()(const char* key, double& number) const {
    number = Find(key, &rapidjson::Value::IsNumber).GetDouble();
  }
  template <typename Enum>
  void Choice(const char* key, Enum& value) const {
    value = static_cast<Enum>(Find(key, &rapidjson::Value::IsUint64).GetUint64());
  }
  template <typename Value>
  Value Get(const char* key) const {
    Value value{};
    (*this)(key, value);
    return value;
  }
  /// Whether it is there, and not null.
  bool Has(const char* key) const { return object_.IsObject() && object_.HasMember(key) && !object_[key].IsNull(); }
  /// Of a stored file, which `noun` names.
  void RequireVersion(std::string_view noun, uint64_t known) const;
  FieldReader Object(const char* key) const { return {Find(key, &rapidjson::Value::IsObject), file_}; }
  rapidjson::Value::ConstArray List(const char* key) const { return Find(key, &rapidjson::Value::IsArray).GetArray(); }

 private:
  const rapidjson::Value& Find(const char* key, bool (rapidjson::Value::*has_type)() const) const;

  const rapidjson::Value& object_;
  std::string file_;
};

}  // namespace tircheck::report
