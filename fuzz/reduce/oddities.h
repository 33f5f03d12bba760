// Forms that are defined, but that nobody writes. A reduction must not bring one in: TVM is seldom ready for them, so
// the failure would slip to a cause that no maintainer cares about.
#pragma once

#include <bitset>

#include "fuzz/case.h"

namespace tircheck::fuzz {

enum Oddity : uint8_t {
  kEmptyExtent,
  kConstantCondition,
  /// In a program that is scheduled: a store or an allocation outside the blocks.
  kLooseStatement,
  /// A block runs again for the same values of its axes.
  kUnusedLoop,
  /// A block writes one cell for several values of a spatial axis, or several for a reduce axis.
  kMisusedAxis,
  /// A block has an init, but does not accumulate into the cell that this sets.
  kOddReduction,
  kIdleBlock,
  /// By its strides, two elements of a buffer share a cell.
  kOverlap,
};

using Oddities = std::bitset<8>;
Oddities OdditiesOf(const Case& given);

}  // namespace tircheck::fuzz
