// The user's own programs, as cases.
#pragma once

#include "fuzz/case.h"

namespace tircheck::fuzz {

/// A function of a module, alone and as a public `main`. Throws InputError if it is ill-formed or calls another.
ir::Module Isolate(const ir::Module& module, const ir::Function& function);

/// Every function that stands alone in the `.py` and `.json` files in and below the folder, as ToJson(Case).
/// Throws InputError if a file cannot be read, or if there is none.
std::vector<std::string> ReadCorpus(const std::string& folder);

}  // namespace tircheck::fuzz
