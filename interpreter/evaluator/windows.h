// Running only some iterations of a loop, or some blocks of a kernel.
#pragma once

#include "interpreter/evaluator/plan.h"

namespace tircheck::interpreter {

/// Null if the whole of the loop runs.
const Window* WindowOf(const Machine& machine, const ir::For* loop);

/// Stands round the iterations that run. Those that are left out may store to any other cell of the same buffers, so
/// at its end every such cell becomes `undef`. A window inside another does nothing.
class OpenWindow {
 public:
  /// `is_checked` says that the iterations must be independent. Otherwise they only claim to be.
  OpenWindow(Machine& machine, const LoopPlan& plan, bool is_checked);
  /// Throws LimitReached if they have read what the others may have stored.
  void Close();

 private:
  Machine& machine_;
  bool is_outermost_;
  std::vector<Word> pointers_;
};

}  // namespace tircheck::interpreter
