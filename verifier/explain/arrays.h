// What a run was given and what it left, as arrays.
#pragma once

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

/// `value` gives each cell in row-major order. One that is uninitialised becomes 0.
interpreter::Array MakeArray(const std::string& name, ir::Type type, const std::vector<int64_t>& shape,
                             const std::function<Word(int64_t)>& value);

/// A parameter's cells in row-major order. A bare pointer has as many as were touched from its start on.
class ParameterCells {
 public:
  ParameterCells(const interpreter::Argument& argument, interpreter::Allocation& storage);

  const std::vector<int64_t>& shape() const { return shape_; }
  int64_t size() const { return interpreter::Span(shape_, {}, 0); }
  Word operator()(int64_t position) const;

 private:
  const interpreter::Argument& argument_;
  interpreter::Allocation& storage_;
  std::vector<int64_t> shape_;
  int64_t start_;
};

/// Runs both sides on the runner's last trial. Very large buffers are left out.
Evidence GatherArrays(PairRunner& runner, const Trial& trial);

}  // namespace tircheck::verifier
