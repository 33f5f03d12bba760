// Z3's C++ interface, over a library that is loaded by the first call. Most pairs make none, and loading it would take
// longer than they do. It also keeps our calls from another Z3 among the process's global symbols, as TileLang's is.
#pragma once

#include <z3.h>

namespace tircheck::smt {

/// Throws Unsupported if the library cannot be loaded.
void* FindInZ3(const char* name);

}  // namespace tircheck::smt

#define TIRCHECK_Z3(name)                                                                              \
  ([] {                                                                                                \
    static const auto kFunction = reinterpret_cast<decltype(&::name)>(tircheck::smt::FindInZ3(#name)); \
    return kFunction;                                                                                  \
  }())

// The macros must come first.
#include <z3_calls.inc>
//
#include <z3++.h>
