#include "ir/graph/cursor.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/error.h"

namespace tircheck::ir::graph {

const Meaning& Cursor::meaning() const {
  static constexpr Meaning kUnknown;
  const Meaning*& known = source_->meanings[position_];
  if (!known) {
    const auto it = source_->release.nodes.find(type());
    known = it == source_->release.nodes.end() ? &kUnknown : &it->second;
  }
  return *known;
}

const Item& Cursor::Inline(std::string_view field) const {
  for (const Item& item : source_->graph.ItemsOf(node())) {
    if (item.key == field) return item;
  }
  Fail(fmt::format("it has no field {}", field));
}

bool Cursor::Has(std::string_view field) const {
  return std::ranges::contains(source_->graph.ItemsOf(node()), field, &Item::key);
}

Cursor Cursor::Follow(const Item& item) const {
  // Requiring children to come first also rules out cycles.
  if (item.kind != Item::Kind::kInt || item.integer < 0 || item.integer >= position_) {
    Fail(fmt::format("its {} does not refer to an earlier node", item.key));
  }
  return {*source_, item.integer};
}

std::vector<Cursor> Cursor::Children(Role expected) const {
  if (role() != expected && !is_none()) Unexpected(expected == Role::kArray ? "an array" : "a map");
  std::vector<Cursor> children;
  children.reserve(node().item_count);
  for (const Item& item : source_->graph.ItemsOf(node())) children.push_back(Follow(item));
  return children;
}

std::vector<Cursor> Cursor::Items() const { return Children(Role::kArray); }

std::vector<std::pair<Cursor, Cursor>> Cursor::Entries() const {
  const std::vector<Cursor> children = Children(Role::kMap);
  if (children.size() % 2 != 0) Fail("a key has no value");
  std::vector<std::pair<Cursor, Cursor>> entries;
  for (size_t i = 0; i < children.size(); i += 2) entries.emplace_back(children[i], children[i + 1]);
  return entries;
}

void Cursor::Fail(const std::string& cause) const {
  throw InputError(source_->graph.file, node().line, fmt::format("node {} ({}): {}", position_, type(), cause));
}

void Cursor::Unexpected(std::string_view expected) const {
  if (role() == Role::kUnknown && !type().empty()) throw Unsupported(fmt::format("the node {}", type()));
  Fail(fmt::format("expected {}", expected));
}

}  // namespace tircheck::ir::graph
