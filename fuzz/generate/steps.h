// Random transformations of a program, spelled as the steps of a Case.
#pragma once

#include <string>
#include <vector>

#include "fuzz/generate/chooser.h"
#include "ir/module.h"

namespace tircheck::fuzz {

/// One of our passes, as `opt --pass` takes it, that has something to work on.
std::string DrawOwnPass(Chooser& choose, const ir::Function& function);

/// The names of the primitives that can be drawn. With `for_lowering`, only those after which the program still
/// means the same on a CPU.
std::vector<std::string> Primitives(bool for_lowering);
/// A call of that primitive on `sch`, which TVM may well refuse. Empty if it has nothing to work on.
std::string DrawPrimitive(Chooser& choose, const ir::Function& function, const std::string& name, bool for_lowering);

}  // namespace tircheck::fuzz
