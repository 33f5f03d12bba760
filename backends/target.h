// The targets whose code can be run.
#pragma once

#include <string>

#include "interpreter/accuracy.h"

namespace tircheck::backends {

struct Target {
  /// A kind, or TVM's description of a target as a JSON object. `source` names it in messages. Throws InputError.
  explicit Target(const std::string& text, const std::string& source = "the target");

  /// "llvm", "c", "opencl" or "cuda".
  std::string kind;
  /// What TVM is given.
  std::string json;
  /// For CUDA.
  std::string arch = "sm_80";
  /// It says more than its kind, and so may ask for a processor that this is not.
  bool is_specific;

  bool is_gpu() const { return kind == "opencl" || kind == "cuda"; }
  interpreter::Accuracy accuracy() const;
};

}  // namespace tircheck::backends
