#include "ir/graph/tape.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <bit>
#include <cmath>

#include "ir/error.h"

namespace tircheck::ir::graph {

void Tape::AddText(std::string_view key, std::string_view text) {
  if (texts_.size() + text.size() > INT32_MAX) throw Unsupported("a function with more than 2 GiB of strings");
  Add(key, Sort::kText, std::ssize(texts_) << 32 | std::ssize(text));
  texts_ += text;
}

void Tape::Clear() {
  nodes_.clear();
  values_.clear();
  texts_.clear();
}

std::string_view Tape::TextOf(const Value& value) const {
  return std::string_view(texts_).substr(value.bits >> 32, static_cast<uint32_t>(value.bits));
}

Graph Tape::ToGraph(const std::string& file, std::string_view version) const {
  Graph graph{file, version, size() - 1};
  graph.nodes.reserve(nodes_.size());
  graph.items.reserve(values_.size());
  for (uint32_t first = 0; const Entry& node : nodes_) {
    graph.nodes.push_back({node.type, first, node.values_end - first});
    for (; first < node.values_end; ++first) {
      const Value& value = values_[first];
      const std::string_view key = node.form == Form::kObject ? std::string_view(value.key, value.key_size) : "data";
      // JSON has only one NaN.
      const auto real = std::bit_cast<double>(value.bits);
      graph.items.push_back(
          value.sort == Sort::kNull    ? Item{key}
          : value.sort == Sort::kText  ? Item{.key = key, .kind = Item::Kind::kString, .text = TextOf(value)}
          : value.sort == Sort::kFloat ? Item{key, Item::Kind::kFloat, 0, std::isnan(real) ? std::nan("") : real}
                                       : Item{key, Item::Kind::kInt, value.bits, static_cast<double>(value.bits)});
    }
  }
  return graph;
}

std::string Tape::ToJson(std::span<const Tape* const> tapes, std::string_view version) {
  rapidjson::StringBuffer buffer;
  // TVM writes NaN and Infinity bare.
  rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>, rapidjson::CrtAllocator,
                    rapidjson::kWriteNanAndInfFlag>
      json(buffer);
  const auto text = [&](std::string_view word) { return json.String(word.data(), word.size()); };
  json.StartObject();
  text("nodes");
  json.StartArray();
  int64_t start = 0;
  for (const Tape* tape : tapes) {
    for (uint32_t first = 0; const Entry& node : tape->nodes_) {
      json.StartObject();
      text("type");
      text(node.type);
      text("data");
      if (node.form != Form::kPlain) node.form == Form::kList ? json.StartArray() : json.StartObject();
      for (; first < node.values_end; ++first) {
        const Value& value = tape->values_[first];
        if (node.form == Form::kObject) text({value.key, value.key_size});
        value.sort == Sort::kNull    ? json.Null()
        : value.sort == Sort::kText  ? text(tape->TextOf(value))
        : value.sort == Sort::kFloat ? json.Double(std::bit_cast<double>(value.bits))
        : value.sort == Sort::kBool  ? json.Bool(value.bits != 0)
                                     : json.Int64(value.bits + (value.sort == Sort::kNode ? start : 0));
      }
      if (node.form != Form::kPlain) node.form == Form::kList ? json.EndArray() : json.EndObject();
      json.EndObject();
    }
    start += tape->size();
  }
  json.EndArray();
  text("root_index");
  json.Int64(start - 1);
  text("metadata");
  json.StartObject();
  text("tvm_version");
  text(version);
  json.EndObject();
  json.EndObject();
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace tircheck::ir::graph
