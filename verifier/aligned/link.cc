#include "verifier/aligned/link.h"

#include <algorithm>

namespace tircheck::verifier::aligned {
namespace {

using smt::Interval;
using smt::Wide;

Interval Hull(const Interval& a, const Interval& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
Wide Width(const Interval& range) { return std::clamp<Wide>(range.high - range.low, 0, INT64_MAX); }

}  // namespace

Link::Link(smt::Terms& terms, const Memory& before, Memory& after, std::set<int> steady, int inputs)
    : terms_(terms),
      before_(before),
      after_(after),
      steady_(std::move(steady)),
      inputs_(inputs),
      is_by_axis_(before.strides.size() == after.strides.size() && before.strides != after.strides) {}

/// The last index counts bytes. Whatever the positive strides, each byte has indices of its own.
std::vector<Polynomial> Link::Cut(const Polynomial& byte, const std::vector<Polynomial>& strides) {
  std::vector<Polynomial> indices{byte};
  for (const Polynomial& stride : strides) {
    if (!terms_.Implies(terms_.AtLeastZero(stride - 1))) throw NoProof{"a stride may not be positive"};
    // Only a guard may say that a tile's columns end with the row.
    const Polynomial whole = (indices.back() - indices.back().constant()).WholePart(stride);
    const Polynomial rest = indices.back() - whole * stride;
    const bool is_cut = terms_.Implies(terms_.All(terms_.AtLeastZero(rest), terms_.AtLeastZero(stride - 1 - rest)));
    auto [quotient, remainder] = is_cut ? smt::Terms::Division{whole, rest} : terms_.Divide(indices.back(), stride);
    indices.back() = std::move(quotient);
    indices.push_back(std::move(remainder));
  }
  return indices;
}

bool Link::IsSteady(const Polynomial& value) const {
  return std::ranges::all_of(terms_.LeavesOf(value),
                             [&](const auto& leaf) { return leaf.first < inputs_ || steady_.contains(leaf.first); });
}

bool Link::Start(const Polynomial& before_byte, const Polynomial& after_byte, bool tries_hard) {
  const std::vector<Polynomial> from = is_by_axis_ ? Cut(before_byte, before_.strides) : std::vector{before_byte};
  const std::vector<Polynomial> to = is_by_axis_ ? Cut(after_byte, after_.strides) : std::vector{after_byte};
  for (size_t k = 0; k < from.size(); ++k) {
    const Polynomial gap = to[k] - from[k];
    const Polynomial flat = terms_.Flat(gap);
    // Otherwise the two may be written so differently that only a proof shows the rest to cancel.
    Polynomial& offset = offsets_.emplace_back();
    if (flat.AsConstant() || (!IsSteady(gap) && IsSteady(flat))) {
      offset = flat;
      continue;
    }
    for (const auto& [monomial, coefficient] : gap.terms()) {
      if (IsSteady(Polynomial::Of(monomial))) offset.Add(monomial, coefficient);
    }
    if (offset != gap && !(tries_hard && terms_.Proves(terms_.Equal(offset, gap)))) return false;
  }
  const Polynomial spare = terms_.Flat(*after_.bytes - *before_.bytes - shift().value_or(0));
  is_roomy = shift().value_or(-1) >= 0 && (after_.has_cells == 1 || after_.has_cells == before_.has_cells) &&
             spare.AsConstant().value_or(-1) >= 0;
  return true;
}

Polynomial Link::Maps(const Polynomial& before_byte, const Polynomial& after_byte) {
  if (!is_by_axis_) return terms_.Equal(before_byte + offsets_[0], after_byte);
  const std::vector<Polynomial> from = Cut(before_byte, before_.strides);
  const std::vector<Polynomial> to = Cut(after_byte, after_.strides);
  Polynomial all = 1;
  for (size_t k = 0; k < from.size(); ++k) all = terms_.All(all, terms_.Equal(from[k] + offsets_[k], to[k]));
  return all;
}

std::optional<int64_t> Link::shift() const { return is_by_axis_ ? std::nullopt : offsets_[0].AsConstant(); }

bool Link::AddToTile(const Polynomial& before_byte) {
  const std::vector<Polynomial> indices = Cut(before_byte, before_.strides);
  const bool is_first = tile_.empty();
  for (size_t k = 0; k < indices.size(); ++k) {
    TileAxis axis;
    for (const auto& [monomial, coefficient] : indices[k].terms()) {
      if (monomial.empty() || !IsSteady(Polynomial::Of(monomial))) continue;
      axis.origin.Add(monomial, coefficient);
      axis.steps.push_back(terms_.Range(Polynomial::Of(monomial)));
    }
    axis.within = terms_.Range(indices[k] - axis.origin);
    if (is_first) tile_.push_back(axis);
    if (axis.origin != tile_[k].origin) return false;
    tile_[k].within = Hull(tile_[k].within, axis.within);
    std::ranges::transform(tile_[k].steps, axis.steps, tile_[k].steps.begin(), Hull);
  }
  return true;
}

/// Two iterations that meet in a cell agree on each term that outweighs all the lighter ones together.
bool Link::AreTilesApart() const {
  std::vector<int> agreed;
  for (const TileAxis& axis : tile_) {
    struct Term {
      Wide weight;
      Wide width;
      int atom;
    };
    std::vector<Term> varying;
    for (size_t i = 0; i < axis.steps.size(); ++i) {
      const auto& [monomial, coefficient] = axis.origin.terms()[i];
      const smt::Model leaves = terms_.LeavesOf(Polynomial::Of(monomial));
      if (std::ranges::any_of(crossed, [&](const auto& index) { return leaves.contains(index.first); }))
        varying.push_back({std::abs(coefficient), Width(axis.steps[i]), monomial.size() == 1 ? monomial[0] : -1});
    }
    std::ranges::sort(varying, {}, &Term::weight);
    std::vector<int> heaviest;
    Wide lighter = Width(axis.within);
    for (const Term& term : varying) {
      term.weight > lighter&& term.width < INT64_MAX ? heaviest.push_back(term.atom) : heaviest.clear();
      lighter = std::min<Wide>(lighter + term.weight * term.width, INT64_MAX);
    }
    agreed.insert(agreed.end(), heaviest.begin(), heaviest.end());
  }
  return std::ranges::all_of(
      crossed, [&](const auto& index) { return terms_.Determine(agreed, index.first, index.second.high); });
}

}  // namespace tircheck::verifier::aligned
