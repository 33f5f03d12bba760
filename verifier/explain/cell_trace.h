// Lists the stores to the cell that `--trace` names.
#pragma once

#include "verifier/concrete/pair_runner.h"
#include "verifier/explain/history.h"

namespace tircheck::verifier {

class CellTracer {
 public:
  /// Throws InputError unless `cell` is a name with integers as its indices.
  static void RequireCell(const std::string& cell);

  CellTracer(const std::string& cell, const InputSpace& space, const interpreter::Inputs& inputs);
  CellTracer(const CellTracer&) = delete;
  CellTracer& operator=(const CellTracer&) = delete;

  /// For `before` or a single program, which must run first, and for `after`.
  History& listener(int side) { return histories_[side]; }
  /// Takes a subject for each side that ran.
  CellTrace Finish(const std::vector<const Subject*>& sides) const;

 private:
  History::Filter ToInternal(int side);

  std::string name_;
  std::vector<int64_t> indices_;
  CellTrace trace_;
  std::vector<std::string> parameters_;
  /// Of an internal cell, from the start of its buffer on each side.
  std::array<std::optional<int64_t>, 2> cells_;
  /// The size of that buffer in `before`.
  int64_t first_bytes_ = 0;
  std::vector<History> histories_;
};

/// On the input of the runner's last trial.
CellTrace TraceCell(PairRunner& runner, const interpreter::Inputs& inputs, const std::string& cell);

}  // namespace tircheck::verifier
