// A compiled Access: finds its cells, checks them, and loads or stores.
#pragma once

#include <functional>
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

/// Uninitialised memory, with a copy of its own for each of `copies` equal runs of lanes. 0 means for each lane.
Word NewScratch(Machine& machine, Allocation::Kind kind, const std::string& name, ir::Type type, __int128 bytes,
                int copies = 0);
Index MovePointer(Machine& machine, const Index& pointer, const Index& bytes);

class Location : public Node {
 public:
  /// `mask` may be null.
  Location(const ir::Access& access, View view, std::vector<IndexNode*> indices, IndexNode* mask);

  void Load(Machine& machine, Data& out);
  void Store(Machine& machine, Data& values);
  /// An atomic update, one lane after another. `update` takes a lane and the cell's value, and changes the value.
  void Update(Machine& machine, const std::function<void(int, Data&)>& update, Data& old_values);

  /// On a GPU: the bytes to which a vector access must be aligned, or 0.
  int alignment = 0;
  /// Set inside an `async_scope`: the queue that its stores go to.
  std::optional<int64_t> async_queue;

  /// What the last load read in one lane. Empty if that lane was not running.
  std::optional<Read> Describe(const Machine& machine, Lane lane) const;

 private:
  /// Sets the fields below. Returns false if no lane takes part.
  bool Locate(Machine& machine, bool is_store);
  void LocateSlowly(Machine& machine, const Index& pointer);
  /// `at` counts units of `unit` bytes, and an access covers `length` of them.
  void CheckBounds(Machine& machine, const Index& at, int unit, int length) const;
  void NoteTouches(Machine& machine, bool is_store) const;
  void Log(Machine& machine, const Data* stored);
  void CheckRaces(Machine& machine, Watch& watch, const Data* stored);
  void CheckStoreToParameter(Machine& machine, const Data& values) const;
  void Announce(const Machine& machine, const Data& values) const;
  /// The position of the allocation in Inputs::storages, or -1.
  int StorageOf(const Machine& machine) const;
  // thread_checks.cc
  /// `positions_` counts elements from the pointer.
  void CheckAlignment(Machine& machine, const Index& pointer);
  /// `changes` is null for a load.
  void CheckThreads(Machine& machine, const std::vector<uint8_t>* changes, bool is_atomic = false);
  void ReportRace(Machine& machine, const ThreadRaces::Clash& clash, const char* verb) const;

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
  /// If `is_punned_`: whether each lane starts at a multiple of its size.
  bool is_natural_ = true;
  /// Its position in Machine::sites, once it has one.
  int site_ = 0;
};

}  // namespace tircheck::interpreter
