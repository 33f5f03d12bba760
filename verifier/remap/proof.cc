#include "verifier/remap/proof.h"

#include "ir/error.h"
#include "ir/visitor.h"

namespace tircheck::verifier {
namespace {

using enum ir::ExprKind;
using smt::AllOf;
using smt::Polynomial;

/// Sizes that break an obligation are left out. That is right where it means undefined, but not where it means wrapped.
const ir::Expr& WithoutWrapping(const ir::Expr& formula) {
  const auto may_wrap = [](const ir::Expr& e) { return e->kind == kLShift || (e->kind == kCast && e->type.bits < 64); };
  if (ir::Contains(formula, may_wrap))
    throw Unsupported("a left shift or a narrowing cast in a shape or an assumption");
  return formula;
}

}  // namespace

RemapProof::RemapProof(const Remapping& remapping, smt::Spans& spans, std::chrono::steady_clock::time_point deadline)
    : remapping_(remapping), algebra_(spans, deadline) {
  for (const ir::Var& symbol : remapping.symbols) {
    const int64_t lowest = sizes_.size() < remapping.extent_symbols ? 1 : -Remapping::kLargest;
    bindings_[symbol] = sizes_.emplace_back(algebra_.NewSymbol(lowest, Remapping::kLargest));
  }
  for (const ir::Expr& extent : remapping.shape) extents_.push_back(algebra_.Value(WithoutWrapping(extent), bindings_));
  if (remapping.extent_symbols > 0) {
    Polynomial elements = 1;
    for (const Polynomial& extent : extents_) elements = elements * extent;
    algebra_.Assume(algebra_.Compare(kLE, elements, Remapping::kLargest));
  }
  for (const ir::Expr& fact : remapping.assumptions)
    algebra_.Assume(algebra_.Condition(WithoutWrapping(fact), bindings_));
  algebra_.Assume(AllOf(algebra_.TakeObligations()));
  element_ = NewElement();
}

std::vector<Polynomial> RemapProof::NewElement() {
  std::vector<Polynomial> element;
  for (const Polynomial& extent : extents_) element.push_back(algebra_.NewIndex(extent));
  return element;
}

std::vector<Polynomial> RemapProof::Apply(const ir::IndexMap& map, const std::vector<Polynomial>& point) {
  smt::IndexAlgebra::Bindings bindings = bindings_;
  for (size_t axis = 0; axis < point.size(); ++axis) bindings[map.indices[axis]] = point[axis];
  std::vector<Polynomial> results;
  for (const ir::Expr& result : map.results) results.push_back(algebra_.Value(result, bindings));
  return results;
}

ir::Expr RemapProof::CompareEach(ir::ExprKind kind, const std::vector<Polynomial>& a,
                                 const std::vector<Polynomial>& b) {
  std::vector<ir::Expr> comparisons;
  for (size_t axis = 0; axis < a.size(); ++axis) comparisons.push_back(algebra_.Compare(kind, a[axis], b[axis]));
  return AllOf(comparisons);
}

std::optional<Numbers> RemapProof::FindSizes() {
  const std::optional<Numbers> sizes = algebra_.Solve(AllOf({}), sizes_);
  return sizes && remapping_.ShapeAt(*sizes) ? sizes : std::nullopt;
}

void RemapProof::Decide(const ir::Expr& goal, const std::string& claim, const std::vector<Polynomial>& other,
                        Result& result) {
  if (result.witness) return;
  if (algebra_.Proves(goal)) return;
  if (result.open.empty()) result.open = claim;
  std::vector<Polynomial> unknowns = sizes_;
  unknowns.insert(unknowns.end(), element_.begin(), element_.end());
  unknowns.insert(unknowns.end(), other.begin(), other.end());
  if (const std::optional<Numbers> model = algebra_.Solve(ir::Not(goal), unknowns)) {
    const auto first = model->begin() + std::ssize(sizes_);
    const auto second = first + std::ssize(element_);
    result.witness = remapping_.Replay({model->begin(), first}, {first, second}, {second, model->end()});
  }
}

RemapProof::Result RemapProof::Prove() {
  Result result;
  image_ = Apply(remapping_.map, element_);
  Decide(AllOf(algebra_.TakeObligations()), "that it is defined", element_, result);
  std::vector<ir::Expr> bounds{CompareEach(kGE, image_, std::vector<Polynomial>(image_.size()))};
  if (remapping_.to) bounds.push_back(CompareEach(kLT, image_, Apply({{}, *remapping_.to}, {})));
  bounds.push_back(AllOf(algebra_.TakeObligations()));
  Decide(AllOf(bounds), "that it stays in bounds", element_, result);
  if (remapping_.inverse) {
    const ir::Expr returns = CompareEach(kEQ, Apply(*remapping_.inverse, image_), element_);
    Decide(AllOf(algebra_.TakeObligations()), "that the inverse is defined", element_, result);
    Decide(returns, "that the inverse undoes it", element_, result);
    // What has an inverse is one-to-one.
    if (result.open.empty()) return result;
  }
  const std::vector<Polynomial> other = NewElement();
  const ir::Expr meet = CompareEach(kEQ, image_, Apply(remapping_.map, other));
  Decide(smt::Implies(meet, CompareEach(kEQ, element_, other)), "that it is one-to-one", other, result);
  return result;
}

bool RemapProof::ProvesBelow(size_t axis, const ir::Expr& extent) {
  return algebra_.Proves(algebra_.Compare(kLT, image_[axis], algebra_.Value(extent, bindings_)));
}

bool RemapProof::ProvesZero(const ir::Expr& formula) {
  return algebra_.Proves(algebra_.Compare(kEQ, algebra_.Value(formula, bindings_), 0));
}

}  // namespace tircheck::verifier
