// Our own passes, under TVM's names. Each takes a well-formed function, and throws Refusal if it cannot apply.
// None checks its result: opt/ does that.
#pragma once

#include <string>
#include <unordered_map>

#include "ir/index_map.h"
#include "ir/module.h"
#include "passes/refusal.h"

namespace tircheck::passes {

/// Replaces each matched buffer by the region that it views.
ir::Function LowerMatchBuffer(const ir::Function& function);

/// Replaces scalar parameters, and variables in the parameters' layouts. A replaced parameter leaves the signature.
ir::Function Specialize(const ir::Function& function, const std::unordered_map<ir::Var, ir::Expr>& values);

/// Replaces each load of an allocation by the value that its one store puts there.
ir::Function ComputeInline(const ir::Function& function, const ir::Buffer& buffer);

struct Caching {
  std::string scope = "local";
  /// The block whose loop nest uses the cache. Empty for all those that can.
  std::string block = {};
};

/// Copies what some loop nests read of the buffer into a cache, and has their loads read that.
ir::Function CacheRead(const ir::Function& function, const ir::Buffer& buffer, const Caching& caching = {});
/// Has the loop nests that write the buffer work on a cache, and copies that back.
ir::Function CacheWrite(const ir::Function& function, const ir::Buffer& buffer, const Caching& caching = {});

/// Moves each element of a parameter or an allocation. `map` must be one-to-one into `shape`, as CheckRemap proves.
ir::Function TransformLayout(const ir::Function& function, const ir::Buffer& buffer, const ir::IndexMap& map,
                             const std::vector<ir::Expr>& shape);

/// Shrinks an allocation to the box that is used while it lives. Given none, it shrinks all that it can.
ir::Function CompactBuffer(const ir::Function& function, const ir::Buffer& buffer = nullptr);

/// Gives every access one index, or one for each group of axes that `axis_separators` marks.
ir::Function FlattenBuffer(const ir::Function& function);

/// Pads the shared and local tiles of a GPU kernel, so that its compute loop needs no guard.
ir::Function LocalPad(const ir::Function& function);

}  // namespace tircheck::passes
