// Checked navigation of a graph. Loading skips TVM's own checks, so nothing in a file can be trusted.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ir/graph/graph.h"
#include "ir/graph/release.h"

namespace tircheck::ir::graph {

/// A node of a graph, read under a release's table. Every accessor throws InputError on a malformed file.
class Cursor {
 public:
  struct Source {
    Source(const Graph& nodes, const Release& table) : graph(nodes), release(table), meanings(nodes.nodes.size()) {}
    const Graph& graph;
    const Release& release;
    /// Looked up on first use: most nodes, such as spans, are never visited.
    mutable std::vector<const Meaning*> meanings;
  };

  Cursor(const Source& source, int64_t position) : source_(&source), position_(position) {}

  /// The node's identity.
  int64_t position() const { return position_; }
  std::string_view type() const { return node().type; }
  const Meaning& meaning() const;
  Role role() const { return meaning().role; }
  bool is_none() const { return role() == Role::kNone; }

  /// The node that a field refers to.
  Cursor operator[](std::string_view field) const { return Follow(Inline(field)); }
  bool Has(std::string_view field) const;
  /// A field that is stored in place.
  const Item& Inline(std::string_view field) const;
  /// The content of a plain node, such as an `int` or an `ir.Op`.
  const Item& Content() const { return Inline("data"); }
  std::string Text() const { return std::string(Content().text); }
  std::vector<Cursor> Items() const;
  std::vector<std::pair<Cursor, Cursor>> Entries() const;

  [[noreturn]] void Fail(const std::string& cause) const;
  /// Throws Unsupported if the node is one that we do not know, and InputError if it is merely out of place.
  [[noreturn]] void Unexpected(std::string_view expected) const;

 private:
  const Node& node() const { return source_->graph.nodes[position_]; }
  Cursor Follow(const Item& item) const;
  std::vector<Cursor> Children(Role expected) const;

  const Source* source_;
  int64_t position_;
};

}  // namespace tircheck::ir::graph
