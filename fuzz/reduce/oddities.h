// Forms that are defined, but that nobody writes. A reduction must not bring one in: TVM is seldom ready for them, so
// the failure would slip to a cause that no maintainer cares about.
#pragma once

#include <bitset>

#include "fuzz/case.h"

namespace tircheck::fuzz {

using Oddities = std::bitset<8>;
Oddities OdditiesOf(const Case& given);

}  // namespace tircheck::fuzz
