// A shared library that is loaded only if it is wanted, so that nothing else needs it or its headers.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace tircheck::backends {

class Library {
 public:
  /// Takes the first that loads.
  explicit Library(const std::vector<std::string>& files) {
    for (size_t i = 0; !handle_ && i < files.size(); ++i) handle_ = dlopen(files[i].c_str(), RTLD_NOW);
  }

  explicit operator bool() const { return handle_ != nullptr; }

  void* Find(const char* name) const {
    void* address = dlsym(handle_, name);
    return address ? address : throw std::runtime_error(std::string("the library has no ") + name);
  }
  /// The arguments must have the very types of the parameters.
  template <typename Result = int, typename... Arguments>
  Result Call(const char* name, Arguments... arguments) const {
    return reinterpret_cast<Result (*)(Arguments...)>(Find(name))(arguments...);
  }
  /// For a function that returns 0 if it succeeds.
  template <typename... Arguments>
  void Require(const char* name, Arguments... arguments) const {
    if (const int status = Call(name, arguments...)) throw Failure(name, status);
  }
  static std::runtime_error Failure(const char* name, int status) {
    return std::runtime_error(std::string(name) + " failed with status " + std::to_string(status));
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace tircheck::backends
