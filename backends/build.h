// A program and what TVM made of it.
#pragma once

#include <optional>
#include <string>

#include "backends/workers.h"
#include "ir/module.h"

namespace tircheck::backends {

/// What `--save` writes: all that a machine without TVM needs to judge a GPU build.
struct Bundle {
  /// As it was given.
  std::string program;
  /// Its name in messages.
  std::string source;
  std::string target;
  /// TVMScript.
  std::string lowered = {};
  std::string kernels = {};
};

/// Its functions throw what those of Workers do.
class Build {
 public:
  /// Has TVM compile the program, unless the bundle has a lowered module already.
  Build(Workers& workers, Job job, Bundle bundle);

  Workers& workers;

  const Target& target() const { return job_.target; }
  const Bundle& bundle() const { return bundle_; }
  /// What the code generators were given. Throws Unsupported if it cannot be read.
  const ir::Module& Lowered();
  /// Makes the code ready to run.
  void Load();
  /// Of a saved build there is one, for all the passes.
  std::vector<Step> Steps();

 private:
  Job job_;
  Bundle bundle_;
  bool was_saved_;
  bool has_loaded_ = false;
  std::optional<ir::Module> lowered_;
};

}  // namespace tircheck::backends
