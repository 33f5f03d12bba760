// Proves an index map right for all sizes at once, or finds where it is not.
#pragma once

#include "smt/index_algebra.h"
#include "verifier/remap/remapping.h"

namespace tircheck::verifier {

/// Each method throws Unsupported for a formula that the algebra cannot express.
class RemapProof {
 public:
  /// `spans` must know the map's indices.
  RemapProof(const Remapping& remapping, smt::Spans& spans, std::chrono::steady_clock::time_point deadline);

  /// Values of the symbols that are allowed, if Z3 finds any.
  std::optional<Numbers> FindSizes();
  bool ProvesNoSizes() { return algebra_.Proves(ir::IntImm(ir::Type::Bool(), 0)); }

  /// With neither part, the map is proved.
  struct Result {
    std::optional<RemapWitness> witness = {};
    /// What Z3 left open: "that it is one-to-one".
    std::string open = {};
  };
  Result Prove();

  // These two need the map to be defined everywhere.

  bool ProvesBelow(size_t axis, const ir::Expr& extent);
  bool ProvesZero(const ir::Expr& formula);

 private:
  std::vector<smt::Polynomial> NewElement();
  std::vector<smt::Polynomial> Apply(const ir::IndexMap& map, const std::vector<smt::Polynomial>& point);
  ir::Expr CompareEach(ir::ExprKind kind, const std::vector<smt::Polynomial>& a, const std::vector<smt::Polynomial>& b);
  void Decide(const ir::Expr& goal, const std::string& claim, const std::vector<smt::Polynomial>& other,
              Result& result);

  const Remapping& remapping_;
  smt::IndexAlgebra algebra_;
  smt::IndexAlgebra::Bindings bindings_;
  std::vector<smt::Polynomial> sizes_;
  std::vector<smt::Polynomial> extents_;
  std::vector<smt::Polynomial> element_;
  std::vector<smt::Polynomial> image_;
};

}  // namespace tircheck::verifier
