// Something that runs in the place of `after`, such as a program's generated code.
#pragma once

#include "interpreter/accuracy.h"
#include "interpreter/interpreter.h"

namespace tircheck::verifier {

class Rival {
 public:
  virtual ~Rival() = default;

  virtual interpreter::Accuracy accuracy() const = 0;
  /// `steps` are those that `before` took. Throws LimitReached and Unsupported.
  virtual interpreter::Outcome Run(const interpreter::Inputs& inputs, const interpreter::RunOptions& limits,
                                   int64_t steps) = 0;
  /// The outcome of the last run again, with error bounds. `model` runs `before`, in case nothing is closer to it.
  virtual interpreter::Outcome Bound(const interpreter::Inputs& inputs, interpreter::Domain& domain,
                                     const interpreter::RunOptions& limits, interpreter::Interpreter& model) = 0;
};

}  // namespace tircheck::verifier
