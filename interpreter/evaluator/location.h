// A compiled Access: finds its cells, checks them, and loads or stores.
#pragma once

#include <optional>

#include "interpreter/evaluator/node.h"

namespace tircheck::interpreter {

/// Where a buffer's elements lie. A matched buffer has the pointer and the strides of its source.
struct View {
  IndexNode* pointer = nullptr;
  /// In elements, as the strides are.
  IndexNode* offset = nullptr;
  std::vector<IndexNode*> strides = {};
};

/// `offset + sum(index * stride)`.
void ElementOf(Machine& machine, const View& view, const std::vector<IndexNode*>& indices, Index& element);

/// Uninitialised memory, with a copy of its own for each lane.
Word NewScratch(Machine& machine, Allocation::Kind kind, const std::string& name, ir::Type type, __int128 bytes);
Index MovePointer(Machine& machine, const Index& pointer, const Index& bytes);

class Location : public Node {
 public:
  /// `mask` may be null.
  Location(const ir::Access& access, View view, std::vector<IndexNode*> indices, IndexNode* mask);

  void Load(Machine& machine, Data& out);
  void Store(Machine& machine, Data& values);

  /// What the last load read in one lane. Empty if that lane was not running.
  std::optional<Read> Describe(const Machine& machine, Lane lane) const;

 private:
  /// Sets the fields below. Returns false if no lane takes part.
  bool Locate(Machine& machine, bool is_store);
  void LocateSlowly(Machine& machine, const Index& pointer);
  /// `at` counts units of `unit` bytes, and an access covers `length` of them.
  void CheckBounds(Machine& machine, const Index& at, int unit, int length) const;
  void Log(Machine& machine, const Data* stored);
  void CheckRaces(Machine& machine, Watch& watch, const Data* stored);
  void CheckStoreToParameter(Machine& machine, const Data& values) const;
  Cell Peek(const Machine& machine, Word position) const;
  std::string Place(Lane lane) const;

  ir::Buffer buffer_;
  ir::Type type_;
  int lanes_;
  View view_;
  std::vector<IndexNode*> indices_;
  IndexNode* mask_node_;

  Allocation* allocation_ = nullptr;
  /// Cells, or bytes if `is_punned_`. Lanes outside the mask repeat one inside it.
  Index positions_;
  Index mask_;
  bool is_punned_ = false;
  bool is_store_ = false;
};

}  // namespace tircheck::interpreter
