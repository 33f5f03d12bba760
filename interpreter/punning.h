// Accesses to an allocation under a type of another size.
//
// Each byte that is stored remembers the whole value that it is part of. A load that finds one value of its own type
// gets that value back, with all that the domain knows of it. Any other load is assembled from bytes.
#pragma once

#include <unordered_map>

#include "interpreter/allocation.h"
#include "interpreter/domain.h"

namespace tircheck::interpreter {

class Punning {
 public:
  explicit Punning(Allocation& allocation) : allocation_(allocation) {}

  /// `byte` counts through all copies.
  Cell Load(Domain& domain, int64_t byte, ir::Type type);
  void Store(int64_t byte, ir::Type type, const Cell& value);
  /// Writes what was stored back into the allocation's own cells.
  void Flush(Domain& domain);

 private:
  struct Piece {
    Cell value;
    ir::Type type;
    /// Which byte of the value this is.
    int position;

    bool operator==(const Piece&) const = default;
  };

  Piece PieceAt(int64_t byte);

  Allocation& allocation_;
  std::unordered_map<int64_t, Piece> stored_;
  Data part_;
  Data whole_;
  Data constant_;
};

}  // namespace tircheck::interpreter
