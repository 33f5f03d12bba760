// Lets a caller hear of every store that a run makes.
#pragma once

#include <functional>

#include "interpreter/allocation.h"
#include "interpreter/fault.h"

namespace tircheck::interpreter {

/// One execution of a store, by all its lanes. The stores to any one cell come in the program's order.
struct Stored {
  const Allocation& allocation;
  /// The same in each run on one input.
  int64_t serial;
  /// Its position in Inputs::storages, or -1.
  int storage;
  ir::Type type;
  /// They count `unit` bytes each, through all copies.
  const Index& positions;
  int unit;
  const Index& mask;
  const Data& values;
  /// Of the buffer through which it goes, in cells. Empty if they differ between lanes.
  std::function<std::vector<int64_t>()> strides;
  /// What it stores to, as "B[1, 2]", and its moment, in a lane out of `lanes()`.
  std::function<std::pair<std::string, Moment>(int64_t lane, int64_t lanes)> capture;

  int64_t lanes() const { return std::max({positions.size(), mask.size(), values.size()}); }
  bool Runs(int64_t lane) const { return mask.At(lane, lanes()) != 0; }
  int64_t ByteOf(int64_t lane) const { return positions.At(lane, lanes()) * unit; }
  Word ValueOf(int64_t lane) const { return values.At(lane, lanes())[0]; }
};

class StoreListener {
 public:
  virtual ~StoreListener() = default;
  /// The run begins, or begins again.
  virtual void Restart() = 0;
  virtual void Hear(const Stored& stored) = 0;
};

}  // namespace tircheck::interpreter
