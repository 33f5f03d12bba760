// Keeps the memory of the two sides in step.
//
// Each allocation of `before` has a Link to one of `after`, and every store goes to the same cell on both
// sides. So between two stores, loads of the same cell are one atom. `after`'s allocation may be older, or may have
// served for another that is dead: it then holds something where `before` holds poison, which refines it.
#pragma once

#include <deque>
#include <unordered_map>

#include "verifier/aligned/ledger.h"
#include "verifier/aligned/link.h"

namespace tircheck::verifier::aligned {

/// Where an access goes.
struct Place {
  Memory* memory;
  Polynomial byte;
  /// Of one lane. A float counts as its bits.
  ir::Type type;
  /// Whether this lane takes part.
  Polynomial mask = 1;
};

class Storage {
 public:
  /// `owes_freedom` says that the threads of `after` must not race.
  Storage(smt::Terms& terms, Ledger& ledger, bool owes_freedom)
      : terms_(terms), ledger_(ledger), owes_freedom_(owes_freedom) {}

  Memory& Add(Memory memory) { return memories_.emplace_back(std::move(memory)); }
  /// The atom of what is there.
  Polynomial Load(bool is_after, const Place& place);
  void RequireSame(const Place& before, const Place& after);
  /// For pointers that a builtin or an external function takes. What it reaches through them is not known.
  void RequireSamePointer(const Value& before, const Value& after, bool is_external);
  /// Memory may have changed.
  void Advance();
  /// Changes with Advance.
  int epoch() const { return epoch_; }

  /// Round the body of a loop or a kernel that both sides have.
  void EnterLoop(const Polynomial& iteration, bool is_concurrent);
  /// `row` is the extent of `threadIdx.x`. `has_warps` says that a warp, not a thread, holds a matrix fragment.
  void EnterKernel(const std::array<Polynomial, ir::kAxes>& indices, const Polynomial& row, bool has_warps);
  void LeaveLoop();
  bool is_concurrent() const;
  size_t depth() const { return loops_.size(); }

  /// Checks what can be known only at the end.
  void Finish();

  struct Loaded {
    Place place;
    Polynomial atom;
    bool is_after;
  };
  /// The integers that were loaded from parameters.
  std::vector<Loaded> integers;
  /// `after` may hold a value where `before` holds poison.
  bool has_less_poison = false;
  bool has_async = false;
  /// The atoms below this stand for sizes and scalars.
  int inputs = 0;
  /// The parameters may overlap.
  bool may_alias = false;

 private:
  struct Index {
    int atom;
    smt::Interval range;
    /// The widest space of which each of its values has a copy: all of them for a loop or a block.
    ir::Space owns = ir::Space::kGlobal;
  };
  struct Loop {
    bool is_concurrent;
    int entry;
    std::vector<Index> indices = {};
    std::vector<Link*> users = {};
    bool is_kernel = false;
  };

  /// Whether the two are one cell. It links their allocations if it can.
  bool Correspond(const Place& before, const Place& after, bool tries_hard);
  bool MayRace(const Memory& memory) const;
  /// Empty if the two cannot stand for each other.
  std::optional<Link> Propose(const Memory& before, Memory& after) const;
  Link& Use(const Memory& before);
  void Touch(const Place& before, const Place& after);
  void RequireApart(const Memory& a, const Memory& b);

  smt::Terms& terms_;
  Ledger& ledger_;
  bool owes_freedom_;
  std::deque<Memory> memories_;
  std::unordered_map<const Memory*, Link> links_;
  /// For each allocation of `after`, those of `before` that lie in it.
  std::unordered_map<const Memory*, std::vector<const Memory*>> tenants_;
  std::vector<Loaded> loaded_;
  std::vector<Loop> loops_;
  int epoch_ = 0;
  bool has_moved_ = false;
};

}  // namespace tircheck::verifier::aligned
