// The child processes in which TVM and generated code run. They last from one program to the next.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/arena.h"
#include "backends/target.h"
#include "report/fields.h"

namespace tircheck::backends {

/// What TVM is asked to compile.
struct Job {
  Target target;
  /// The program as our printer writes it, and as TVM saved it if it came as JSON.
  std::string script = {};
  std::string json = {};
  /// The options of the PassContext, as a JSON object.
  std::string config = "{}";
  /// The limit for each compiler.
  double seconds = 0;
};

/// The code cannot be built, or has nowhere to run. That says nothing about whether it is right.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The program before and after a pass, as TVMScript.
struct Step {
  std::string pass;
  std::string before;
  std::string after;
};

/// Its functions throw Unavailable, and InputError if there is no TVM.
class Workers {
 public:
  /// `device_command` starts a process that calls ServeDevice.
  Workers(std::string python, std::vector<std::string> device_command)
      : python_(std::move(python)), device_command_(std::move(device_command)) {}

  Arena& arena() { return arena_; }

  /// Returns the source of the kernels. Code for the CPU is then loaded.
  std::string Compile(const Job& job);
  /// What the code generators were last given, as TVMScript.
  std::string Lowered(const Job& job);
  /// Compiles again, and returns each pass that changes the program.
  std::vector<Step> Record(const Job& job);
  void LoadKernels(const Job& job, const std::string& kernels);

  /// Code that has crashed or hung must be loaded again.
  bool IsLoaded(const Target& target) const;
  worker::Reply Run(const Target& target, report::FieldWriter request, double seconds);
  /// Ends the process that ran the code, whose memory wrong code may have spoiled.
  void Discard(const Target& target) { (target.is_gpu() ? device_ : tvm_).reset(); }

 private:
  rapidjson::Document AskTvm(const char* action, const Job& job);

  std::string python_;
  std::vector<std::string> device_command_;
  Arena arena_;
  std::optional<worker::Child> tvm_;
  std::optional<worker::Child> device_;
};

}  // namespace tircheck::backends
