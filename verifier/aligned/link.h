// Where the cells of an allocation of `before` lie in one of `after`.
#pragma once

#include <set>

#include "verifier/aligned/value.h"

namespace tircheck::verifier::aligned {

/// Both are cut into axes by their strides, and on each axis the indices differ by an offset that stays the same for
/// as long as the shorter-lived of the two lives. So two accesses meet in the one exactly when they meet in the other.
class Link {
 public:
  /// `steady` are the indices that an offset may depend on, besides the first `inputs` atoms.
  Link(smt::Terms& terms, const Memory& before, Memory& after, std::set<int> steady, int inputs);

  Memory& after() const { return after_; }
  /// Takes the offsets from a first pair of accesses. False if they are not steady.
  bool Start(const Polynomial& before_byte, const Polynomial& after_byte, bool tries_hard);
  /// The condition under which the two are the same cell.
  Polynomial Maps(const Polynomial& before_byte, const Polynomial& after_byte);
  /// In bytes, if the one lies in the other as it is.
  std::optional<int64_t> shift() const;

  // Where `after` allocates anew in each iteration of loops that `before` stands outside, no iteration may see what
  // another left. That is so if each keeps to a tile of its own.

  /// The indices of those loops, with their ranges.
  std::vector<std::pair<int, smt::Interval>> crossed;
  /// False if the access is not in the same tile as the earlier ones.
  bool AddToTile(const Polynomial& before_byte);
  bool AreTilesApart() const;

  /// The epochs in which it is in use.
  int first = 0;
  int last = 0;
  /// Whatever is within bounds in `before` is so in `after`.
  bool is_roomy = false;
  /// It is reached by loads and stores, by builtins through pointers, and by external functions.
  bool is_plain = false;
  bool is_opaque = false;
  bool is_external = false;

 private:
  struct TileAxis {
    /// The part of the index that stays the same within an iteration, the ranges of its terms, and that of the rest.
    Polynomial origin;
    std::vector<smt::Interval> steps;
    smt::Interval within;
  };

  std::vector<Polynomial> Cut(const Polynomial& byte, const std::vector<Polynomial>& strides);
  bool IsSteady(const Polynomial& value) const;

  smt::Terms& terms_;
  const Memory& before_;
  Memory& after_;
  std::set<int> steady_;
  int inputs_;
  bool is_by_axis_;
  std::vector<Polynomial> offsets_;
  std::vector<TileAxis> tile_;
};

}  // namespace tircheck::verifier::aligned
