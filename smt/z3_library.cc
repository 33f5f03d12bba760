#include "smt/z3_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "ir/error.h"

namespace tircheck::smt {

void* FindInZ3(const char* name) {
  static void* const kLibrary = [] {
    // Not always, since it would also hide an allocator that the process has put in place of malloc.
    const int own_symbols_first = dlsym(RTLD_DEFAULT, "Z3_mk_context") ? RTLD_DEEPBIND : 0;
    void* library = dlopen(TIRCHECK_Z3_FILE, RTLD_NOW | RTLD_LOCAL | own_symbols_first);
    if (!library) throw Unsupported(fmt::format("what needs Z3, which cannot be loaded: {}", dlerror()));
    return library;
  }();
  void* function = dlsym(kLibrary, name);
  if (!function) throw Unsupported(fmt::format("what needs {}, which {} lacks", name, TIRCHECK_Z3_FILE));
  return function;
}

}  // namespace tircheck::smt
