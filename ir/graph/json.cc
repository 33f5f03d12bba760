// One streaming pass over the file, with no document in between: reading is a large part of the time to a verdict.
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>

#include "ir/error.h"
#include "ir/graph/graph.h"

namespace tircheck::ir::graph {
namespace {

/// Depth 1 is the file's object, 2 its list of nodes or its metadata, 3 a node, and 4 the node's data.
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  Handler(Graph& graph, const std::string& text, const rapidjson::InsituStringStream& stream)
      : graph_(graph), stream_(stream) {
    // Parsing in place turns escapes into real line breaks, so the real ones are found first.
    for (size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1)) breaks_.push_back(at);
  }

  int LineAt(size_t offset) const {
    return static_cast<int>(std::ranges::lower_bound(breaks_, offset) - breaks_.begin()) + 1;
  }

  bool Null() { return Add({}); }
  bool Bool(bool value) { return Add({.key = {}, .kind = Item::Kind::kInt, .integer = value ? 1 : 0}); }

  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    Item item{.key = {}, .kind = Item::Kind::kInt};
    const auto [end, error] = std::from_chars(text, text + length, item.integer);
    item.real = static_cast<double>(item.integer);
    if (error != std::errc() || end != text + length || (item.integer == 0 && *text == '-')) {
      item.kind = Item::Kind::kFloat;
      std::from_chars(text, text + length, item.real);
    }
    return Add(item);
  }

  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return Add({.key = {}, .kind = Item::Kind::kString, .text = {text, length}});
  }

  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    key_ = {text, length};
    if (depth_ == 1) in_nodes_ = key_ == "nodes";
    return true;
  }

  bool StartObject() { return Open(); }
  bool StartArray() { return Open(); }
  bool EndObject(rapidjson::SizeType /*count*/) { return --depth_ >= 0; }
  bool EndArray(rapidjson::SizeType /*count*/) { return --depth_ >= 0; }

 private:
  static constexpr int kDeepest = 16;

  bool Open() {
    if (++depth_ == 3 && in_nodes_) {
      graph_.nodes.push_back({{}, static_cast<uint32_t>(graph_.items.size()), 0, LineAt(stream_.src_ - stream_.head_)});
    }
    return depth_ <= kDeepest;
  }

  bool Add(Item item) {
    if (depth_ >= 3 && in_nodes_) {
      if (depth_ == 3 && key_ == "type") {
        graph_.nodes.back().type = item.text;
        return true;
      }
      item.key = key_;
      graph_.items.push_back(item);
      ++graph_.nodes.back().item_count;
    } else if (depth_ == 1 && key_ == "root_index" && item.kind == Item::Kind::kInt) {
      graph_.root = item.integer;
    } else if (key_ == "tvm_version") {
      graph_.version = item.text;
    }
    return true;
  }

  Graph& graph_;
  const rapidjson::InsituStringStream& stream_;
  std::vector<size_t> breaks_;
  std::string_view key_;
  int depth_ = 0;
  bool in_nodes_ = false;
};

}  // namespace

Graph ParseJson(std::string& text, const std::string& file) {
  Graph graph{file};
  graph.nodes.reserve(text.size() / 48);
  graph.items.reserve(text.size() / 14);
  rapidjson::InsituStringStream stream(text.data());
  Handler handler(graph, text, stream);
  // TVM writes NaN and Infinity bare.
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag |
                              rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseCommentsFlag;
  const size_t end = text.find_last_not_of(" \t\r\n") + 1;
  const bool is_closed = end > 0 && text[end - 1] == '}';
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  if (result.IsError()) {
    const bool is_cut = result.Offset() >= end || (!is_closed && result.Offset() + 16 >= end);
    const std::string cause = result.Code() == rapidjson::kParseErrorTermination
                                  ? "this is not TVM's JSON: it nests too deeply"
                              : is_cut ? "the JSON is cut off: the file ends unexpectedly"
                                       : std::string("invalid JSON: ") + rapidjson::GetParseError_En(result.Code());
    throw InputError(file, handler.LineAt(std::min(result.Offset(), end)), cause);
  }
  if (graph.root < 0 || graph.root >= std::ssize(graph.nodes)) {
    throw InputError(file, 1, "this is not TIR: expected the root_index and nodes that tvm.ir.save_json writes");
  }
  return graph;
}

}  // namespace tircheck::ir::graph
