// A table of the definitions in scope, for walks that track them.
#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tircheck::ir {

/// An inner definition shadows an outer one until its scope closes: TVM's passes do not always keep programs in SSA.
template <typename Key, typename Value>
class ScopedMap {
 public:
  /// Undoes, when it goes, every definition made while it lived.
  class Scope {
   public:
    explicit Scope(ScopedMap& map) : map_(map), mark_(map.undo_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      for (; map_.undo_.size() > mark_; map_.undo_.pop_back()) {
        *map_.undo_.back().first = std::move(map_.undo_.back().second);
      }
    }

   private:
    ScopedMap& map_;
    size_t mark_;
  };

  void Define(const Key& key, Value value) {
    std::optional<Value>& entry = entries_[key];
    undo_.emplace_back(&entry, std::exchange(entry, std::move(value)));
  }

  const Value* Find(const Key& key) const {
    const auto it = entries_.find(key);
    return it != entries_.end() && it->second ? &*it->second : nullptr;
  }

  /// Whether it has been defined in any scope, open or closed.
  bool EverDefined(const Key& key) const { return entries_.contains(key); }

 private:
  std::unordered_map<Key, std::optional<Value>> entries_;
  std::vector<std::pair<std::optional<Value>*, std::optional<Value>>> undo_;
};

}  // namespace tircheck::ir
