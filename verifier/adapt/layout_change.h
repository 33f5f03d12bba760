// One `--remap`, read and proved against the two signatures.
#pragma once

#include "ir/index_map.h"
#include "verifier/adapt/adaptation.h"

namespace tircheck::verifier {

/// Its expressions are over the symbols of `before`, and the map is in int64.
struct LayoutChange {
  std::vector<ir::Expr> old_shape;
  std::vector<ir::Expr> new_shape;
  ir::IndexMap map = {};
  bool has_padding = true;
};

/// Reads the map that `--remap` gives for `name`, and notes in `pair` what its proof rests on. Throws InputError unless
/// it gives each element a cell of its own in the new shape, and Unsupported if that cannot be decided.
LayoutChange ProveLayoutChange(const std::string& name, LayoutChange shapes, const std::vector<Symbol>& symbols,
                               Adaptation& pair);

}  // namespace tircheck::verifier
