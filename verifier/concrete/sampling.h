// Chooses the part of a program that runs when the whole is too large: a tile of each heavy loop nest.
//
// The choice is only a guess at which iterations feed each other. The interpreter marks whatever the others might
// have stored as unknown, so a poor guess leaves fewer cells to compare, and never a wrong one.
#pragma once

#include "interpreter/interpreter.h"
#include "verifier/options.h"
#include "verifier/subject.h"

namespace tircheck::verifier {

/// A range of indices on each axis of a buffer.
struct Box {
  std::vector<int64_t> shape;
  std::vector<interpreter::Window> ranges;
};

class Sampler {
 public:
  Sampler(const Subject& subject, const Options& options) : subject_(subject), options_(options) {}

  /// Roughly how many elements a whole run stores.
  double Cost() const;
  /// Whether it has no threads, so that its loops may be the axes of a Box.
  bool IsPlain() const;
  /// `position` 0 takes the last iterations, where tiles are ragged, 1 the first, and any other seeds a choice. Plain
  /// loops that run over the axes of `wanted` take its ranges instead.
  interpreter::Windows Choose(uint64_t position, const Box* wanted = nullptr) const;

 private:
  std::optional<int64_t> TripsOf(const ir::For& loop) const;
  double CostOf(const ir::Stmt& stmt, std::vector<std::string_view>& tags) const;
  void ForEachHeavyNest(const ir::Stmt& stmt, const std::function<void(const ir::Stmt&, double)>& visit) const;

  const Subject& subject_;
  const Options& options_;
};

/// The smallest box round the cells that a sampled run has computed in a parameter.
std::optional<Box> ComputedBox(const interpreter::Inputs& inputs, interpreter::Outcome& outcome);

}  // namespace tircheck::verifier
