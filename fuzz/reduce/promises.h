// What a program promises TVM beyond being defined. A pass may rely on these, so it is not to blame for what it makes
// of a program that breaks them.
#pragma once

#include "ir/module.h"

namespace tircheck::fuzz {

struct Promises {
  /// The checker can run it to its end, and it has something to observe.
  bool is_judged;
  /// Each index stays inside its own axis, each block variable inside its domain, and no extent is negative.
  bool keeps_ranges;
  /// Each block runs at every point of its domain. A predicate may rightly see to it that one does not.
  bool covers_domains;
};

/// By a few concrete runs. The module has one function.
Promises PromisesOf(const ir::Module& program);

}  // namespace tircheck::fuzz
