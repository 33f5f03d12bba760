// The method of fingerprints: one run of each side, at fixed sizes, with a symbol in each input cell. Addresses and
// branches then depend on no data, so the run meets every fault that any input would, except those of the operations
// on data themselves. Each of those that `after` risks, `before` must risk too.
#pragma once

#include <memory>
#include <optional>

#include "verifier/concrete/pair_runner.h"

namespace tircheck::verifier {

class Fingerprints {
 public:
  Fingerprints(PairRunner& runner, const Options& options);
  ~Fingerprints();

  // Each takes values for the symbols, and is empty if it finds no proof.

  /// By tree hashes: the same bits.
  std::optional<Verdict> ProveExact(const std::vector<Word>& symbols);
  /// In a field: the same formulas. It follows ProveExact.
  std::optional<Verdict> ProveReal(const std::vector<Word>& symbols);

  /// In a field, with no limit but that of time, and each side on a thread of its own.
  std::optional<Verdict> ProveLarge(const std::vector<Word>& symbols);

  /// Whether the last proof in a field should stand only if concrete runs find no witness.
  bool is_delicate() const { return is_delicate_; }
  /// Why there is no proof.
  const std::string& obstacle() const { return obstacle_; }

 private:
  struct Rewritten;

  /// Empty if the run is no basis for a proof.
  std::optional<PairRunner::Outcomes> Run(const std::vector<Word>& symbols, interpreter::Domain& domain);
  /// Whether the two ran alike on all data, whatever they computed.
  bool AreSound(const interpreter::Outcome& before, const interpreter::Outcome& after);
  Verdict RealProof(const std::vector<Word>& symbols) const;
  /// Goes on with programs that have no branches on data, and perhaps plain casts. False if that changes nothing.
  bool Rewrite(bool with_conversions);
  Verdict Proof(const std::vector<Word>& symbols, FloatMode floats, std::string reason) const;

  PairRunner& given_;
  const Options& options_;
  std::unique_ptr<Rewritten> rewritten_;
  interpreter::Inputs inputs_;
  bool branches_on_data_ = false;
  bool is_delicate_ = false;
  bool is_runnable_ = true;
  std::string obstacle_;
};

}  // namespace tircheck::verifier
