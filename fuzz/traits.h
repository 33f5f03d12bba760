// What is in a program, coarsely for telling causes apart and finely for steering.
#pragma once

#include <string>
#include <vector>

#include "ir/module.h"

namespace tircheck::fuzz {

/// In sorted words: "floor modulo", "predicate", "unsigned". What a reduced program still has is taken as the cause.
using Traits = std::vector<std::string>;
Traits TraitsOf(const ir::Module& module);

/// Whether a loop is bound to an axis of a GPU, or to a virtual thread if those count.
bool HasThreads(const ir::Stmt& body, bool counts_virtual);

/// Adds a key for each kind of node, under each kind of parent, that the pass has made more or less frequent.
void AddNovelties(const std::string& pass, const ir::Module& before, const ir::Module& after,
                  std::vector<uint64_t>& keys);

}  // namespace tircheck::fuzz
