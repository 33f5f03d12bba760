// TVM's objects as a generic graph of typed nodes. It knows nothing of TIR: a release's table says what nodes mean.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tircheck::ir::graph {

/// A field, an array's item, or the whole content of a plain node. Only a release's table knows whether an integer
/// is a number or the position of another node.
struct Item {
  enum class Kind : uint8_t { kNull, kInt, kFloat, kString };
  std::string_view key;
  Kind kind = Kind::kNull;
  int64_t integer = 0;
  double real = 0;
  std::string_view text = {};
};

struct Node {
  std::string_view type;
  uint32_t first_item = 0;
  uint32_t item_count = 0;
  int line = 1;
};

struct Graph {
  std::string file;
  std::string_view version = {};
  int64_t root = -1;
  /// Children come before their parents, and a shared object appears once.
  std::vector<Node> nodes = {};
  std::vector<Item> items = {};

  std::span<const Item> ItemsOf(const Node& node) const { return {items.data() + node.first_item, node.item_count}; }
};

/// Reads what `tvm.ir.save_json` writes. The graph points into `text`, which is overwritten. Throws InputError.
Graph ParseJson(std::string& text, const std::string& file);

}  // namespace tircheck::ir::graph
