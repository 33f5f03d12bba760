// A compact record of some of TVM's objects. It becomes a graph to be read, or the JSON of that same graph to be saved.
#pragma once

#include <span>

#include "ir/graph/graph.h"

namespace tircheck::ir::graph {

/// The names of types and fields must last as long as the process.
class Tape {
 public:
  enum class Form : uint8_t { kPlain, kList, kObject };
  enum class Sort : uint8_t { kNull, kNode, kInt, kBool, kFloat, kText };

  // A node is its values, and then End. Those of an object have keys.

  /// `bits` is a node's position, an integer, or the bits of a double.
  void Add(std::string_view key, Sort sort, int64_t bits) {
    values_.push_back({key.data(), static_cast<uint32_t>(key.size()), sort, bits});
  }
  void AddText(std::string_view key, std::string_view text);
  /// Returns the node's position.
  int64_t End(std::string_view type, Form form) {
    nodes_.push_back({type, static_cast<uint32_t>(values_.size()), form});
    return size() - 1;
  }
  /// Keeps its memory.
  void Clear();

  int64_t size() const { return std::ssize(nodes_); }
  /// All its strings, one after another.
  const std::string& texts() const { return texts_; }
  /// Its last node is the root. The graph points into the tape and into `version`.
  Graph ToGraph(const std::string& file, std::string_view version) const;
  /// The tapes in turn, with the last node as the root. Each counts positions from its own first node.
  static std::string ToJson(std::span<const Tape* const> tapes, std::string_view version);

 private:
  struct Value {
    const char* key;
    uint32_t key_size;
    Sort sort;
    /// For a text, its start above its length.
    int64_t bits;
  };
  struct Entry {
    std::string_view type;
    uint32_t values_end;
    Form form;
  };

  std::string_view TextOf(const Value& value) const;

  std::vector<Entry> nodes_;
  std::vector<Value> values_;
  std::string texts_;
};

}  // namespace tircheck::ir::graph
