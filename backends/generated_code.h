// Runs one function of a build on the verifier's inputs.
#pragma once

#include "backends/build.h"
#include "verifier/concrete/rival.h"

namespace tircheck::backends {

/// Its functions also throw Unavailable.
class GeneratedCode : public verifier::Rival {
 public:
  /// A run hangs if it takes `patience` seconds longer than its size explains.
  GeneratedCode(Build& build, std::string symbol, double patience)
      : build_(build), arena_(build.workers.arena()), symbol_(std::move(symbol)), patience_(patience) {}

  interpreter::Accuracy accuracy() const override { return build_.target().accuracy(); }
  interpreter::Outcome Run(const interpreter::Inputs& inputs, const interpreter::RunOptions& limits,
                           int64_t steps) override;
  interpreter::Outcome Bound(const interpreter::Inputs& inputs, interpreter::Domain& domain,
                             const interpreter::RunOptions& limits, interpreter::Interpreter& model) override;

 private:
  /// Throws Unsupported.
  interpreter::Interpreter& Lowered();
  report::FieldWriter CallRequest(const interpreter::Inputs& inputs) const;
  /// Interprets the host function, which cannot read a device's memory, and so needs none of the kernels' results.
  report::FieldWriter LaunchRequest(const interpreter::Inputs& inputs, interpreter::RunOptions limits);
  void Note(const worker::Reply& reply, double seconds);
  /// Puts what the last run did into an outcome.
  interpreter::Outcome Overlay(interpreter::Outcome outcome) const;

  Build& build_;
  Arena& arena_;
  std::string symbol_;
  double patience_;
  std::optional<interpreter::Interpreter> lowered_;

  // Of the last run.
  std::vector<Arena::Region> regions_;
  std::optional<interpreter::Fault> fault_;
  ir::Type return_type_;
  interpreter::Word returned_ = 0;
};

}  // namespace tircheck::backends
