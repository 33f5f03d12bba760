// The guarded statements that feed a kernel's accumulators, classified by the scopes that they read and write.
#pragma once

#include "passes/dependence.h"

namespace tircheck::passes::local_pad {

struct Statement {
  enum class Role : uint8_t {
    /// Global memory into a shared or local tile.
    kFetch,
    /// One tile into another.
    kCopy,
    /// A constant into an accumulator.
    kInit,
    /// An accumulator from itself and from tiles.
    kUpdate,
  };
  Role role;
  Site store;
  std::vector<Site> loads;
  /// For each of the store's guards: whether it goes, or for a fetch moves into the value.
  std::vector<bool> released = {};

  const ir::Store& node() const { return *store.path.back()->As<ir::Store>(); }
  /// One of its sites, as it will run without those guards.
  Site Padded(Site site) const;
  /// That it ran before padding too.
  ir::Expr IsLive() const;
  Statement Renamed(const std::unordered_map<ir::Var, ir::Expr>& variables) const;
  /// Another execution in the same round.
  Statement Another(const Round& round) const { return Renamed(FreshVariables(store, round)); }
};

/// Any other statement, such as the write-back, keeps its guards.
struct Kernel {
  /// Throws Refusal if no accumulator has a guarded update, or a statement fits no role.
  explicit Kernel(const Usage& function);

  /// The one statement that writes a tile.
  const Statement& WriterOf(const ir::Buffer& tile) const;
  /// Null for a site of any other statement.
  const Statement* OwnerOf(const Site& site) const;

  const Usage& usage;
  std::vector<Statement> statements;
};

bool IsGlobal(const ir::Buffer& buffer);
/// The conditions of a block's predicate, or of an `if` without `else`.
std::vector<ir::Expr> GuardsOf(const ir::Stmt& stmt);
/// Whether that guard of the site is a bound that such a statement sets.
bool IsBound(const Site& site, size_t guard);

}  // namespace tircheck::passes::local_pad
