#include "report/json.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>

namespace tircheck::report {
namespace {

class JsonLine {
 public:
  JsonLine() { writer_.StartObject(); }

  std::string Finish() {
    writer_.EndObject();
    return std::string(buffer_.GetString(), buffer_.GetSize()) + "\n";
  }

  /// An empty text is null.
  void Field(std::string_view key, std::string_view text) {
    Text(key);
    text.empty() ? void(writer_.Null()) : Text(text);
  }

  void Field(std::string_view key, double number) {
    Text(key);
    writer_.Double(number);
  }

  void Field(std::string_view key, const std::vector<std::string>& texts) {
    Text(key);
    writer_.StartArray();
    for (const std::string& text : texts) Text(text);
    writer_.EndArray();
  }

  /// An integer, or lists of them to any depth.
  template <typename Item>
  void Integers(std::string_view key, const std::optional<Item>& item) {
    Text(key);
    item ? Integers(*item) : void(writer_.Null());
  }

  template <typename Item, typename Fill>
  void Object(std::string_view key, const std::optional<Item>& item, Fill fill) {
    Text(key);
    if (!item) return void(writer_.Null());
    writer_.StartObject();
    fill(*item);
    writer_.EndObject();
  }

  void Field(std::string_view key, const std::optional<Scene>& scene) {
    Object(key, scene, [&](const Scene& s) {
      Fields(s);
      Field("story", s.story);
    });
  }

  void Field(std::string_view key, const std::vector<Scene>& statements) {
    Text(key);
    writer_.StartArray();
    for (const Scene& scene : statements) {
      writer_.StartObject();
      Fields(scene);
      if (!scene.story.empty()) Field("story", scene.story);
      writer_.EndObject();
    }
    writer_.EndArray();
  }

  void Field(std::string_view key, const std::optional<CellTrace>& given) {
    Object(key, given, [&](const CellTrace& trace) {
      Field("cell", trace.cell);
      Field("obstacle", trace.obstacle);
      Field("inputs", trace.inputs);
      for (size_t i = 0; i < trace.sides.size(); ++i) {
        Object(i == 0 ? "before" : "after", std::optional(&trace.sides[i]), [&](const CellTrace::Side* side) {
          Integers("count", std::optional(side->count));
          Field("stores", side->stores);
        });
      }
    });
  }

  void Field(std::string_view key, const std::vector<InputValue>& values) {
    Text(key);
    writer_.StartObject();
    for (const InputValue& value : values) Field(value);
    writer_.EndObject();
  }

  void Field(const InputValue& value) {
    Text(value.name);
    if (!value.shape) return Number(value.type, value.values[0]);
    writer_.StartObject();
    Field("dtype", ToString(value.type));
    Text("shape");
    Integers(*value.shape);
    Text("values");
    writer_.StartArray();
    for (const interpreter::Word word : value.values) Number(value.type, word);
    writer_.EndArray();
    Text("whole");
    writer_.Bool(value.is_whole);
    writer_.EndObject();
  }

 private:
  void Fields(const Scene& scene) {
    Field("place", scene.place);
    if (!scene.source.empty()) Field("source", scene.source);
    Field("statement", scene.statement);
  }

  void Integers(int64_t number) { writer_.Int64(number); }
  template <typename Item>
  void Integers(const std::vector<Item>& items) {
    writer_.StartArray();
    for (const Item& item : items) Integers(item);
    writer_.EndArray();
  }

  void Text(std::string_view text) { writer_.String(text.data(), static_cast<rapidjson::SizeType>(text.size())); }

  /// JSON has no NaN and no infinity, so those are strings.
  void Number(ir::Type type, interpreter::Word word) {
    const std::string text = interpreter::Show(type, word);
    if (interpreter::IsPoison(word) || !std::isfinite(interpreter::ToNumber(type, word))) return Text(text);
    writer_.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }

  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer> writer_{buffer_};
};

}  // namespace

std::string ToJson(const Record& record) {
  const Verdict& verdict = record.verdict;
  JsonLine line;
  line.Field("verdict", record.error.empty() ? NameOf(verdict.status) : "");
  line.Field("kind", verdict.kind ? NameOf(*verdict.kind) : "");
  line.Field("scope", ScopeOf(verdict));
  line.Field("floats", verdict.passes() || verdict.status == Verdict::Status::kRefuted ? NameOf(verdict.floats) : "");
  line.Field("method", verdict.method);
  line.Field("reason", record.error.empty() ? verdict.reason : record.error);
  line.Field("assumptions", verdict.assumptions);
  line.Field("fixed", verdict.fixed);
  line.Integers("stores", verdict.stores > 0 ? std::optional(verdict.stores) : std::nullopt);
  line.Field("unrun", verdict.unrun);
  line.Object("witness", verdict.witness, [&](const Witness& witness) {
    line.Field("inputs", witness.inputs);
    line.Field("overlap", witness.overlap);
    line.Field("cell", witness.cell);
    line.Field("before_value", witness.before_value);
    line.Field("after_value", witness.after_value);
    line.Field("before", witness.before);
    line.Field("after", witness.after);
    line.Field("rival", witness.rival);
    line.Object("origin", witness.origin, [&](const Origin& origin) {
      line.Field("buffer", origin.buffer);
      line.Field("story", origin.story);
      line.Field("before", std::optional(origin.before));
      line.Field("after", std::optional(origin.after));
    });
    line.Object("picture", witness.picture, [&](const Picture& picture) {
      line.Field("caption", picture.caption);
      line.Field("rows", picture.rows);
    });
    line.Field("replay", record.replay);
  });
  line.Field("trace", verdict.trace);
  line.Field("function", verdict.function);
  line.Field("pass", record.pass);
  line.Field("before", record.before);
  line.Field("after", record.after);
  line.Field("error", record.error);
  line.Field("seconds", record.seconds);
  return line.Finish();
}

std::string ToJson(const Execution& execution) {
  JsonLine line;
  line.Field("fault", execution.fault ? NameOf(*execution.fault) : "");
  line.Field("at", execution.scene);
  line.Field("rival", execution.rival);
  line.Field("cell", execution.cell);
  line.Field("values", execution.values);
  execution.returned ? line.Field(*execution.returned) : line.Field("return", "");
  line.Field("external_calls", execution.external_calls);
  line.Field("trace", execution.trace);
  line.Field("shadow_bytes", static_cast<double>(execution.shadow_bytes));
  return line.Finish();
}

std::string ToJson(const RemapVerdict& verdict, double seconds) {
  JsonLine line;
  line.Field("verdict", NameOf(verdict.status));
  line.Field("kind", verdict.witness ? verdict.witness->kind : "");
  line.Field("scope", ScopeOf(verdict));
  line.Field("method", verdict.method);
  line.Field("reason", verdict.reason);
  line.Field("assumptions", verdict.assumptions);
  verdict.shape ? line.Field("shape", *verdict.shape) : line.Field("shape", "");
  line.Field("padding", verdict.padding);
  line.Object("witness", verdict.witness, [&](const RemapWitness& witness) {
    line.Object("sizes", std::optional(witness.sizes), [&](const auto& sizes) {
      for (const auto& [name, value] : sizes) line.Integers(name, std::optional(value));
    });
    line.Integers("indices", std::optional(witness.indices));
    line.Integers("image", witness.image);
  });
  line.Field("seconds", seconds);
  return line.Finish();
}

}  // namespace tircheck::report
