// Questions about the executions of sites, for Z3. Where it cannot tell, the answer is the one that makes a pass
// refuse.
//
// Two accesses are taken to meet when their indices agree on every axis, so a pass first calls RequireWithinAxes.
#pragma once

#include "passes/usage.h"

namespace tircheck::passes {

using Conditions = std::vector<ir::Expr>;
/// Loop variables that two executions share.
using Round = std::vector<ir::Var>;

ir::Expr AllOf(const Conditions& conditions);
/// That its variables lie in their loops, and its guards hold.
Conditions Running(const Site& site);
ir::Expr SameCell(const Site& a, const Site& b);
/// That each index lies in its axis.
ir::Expr WithinAxes(const Site& site, const std::vector<ir::Expr>& shape);
/// Whether the goal holds wherever the facts do.
bool Follows(const Conditions& facts, const ir::Expr& goal);

/// The variables of the loops that stand round both.
Round CommonLoops(const Site& a, const Site& b);
/// New variables for all of the site's that are not in `round`.
std::unordered_map<ir::Var, ir::Expr> FreshVariables(const Site& site, const Round& round);
Site Substitute(Site site, const std::unordered_map<ir::Var, ir::Expr>& values);
/// Another execution in the same round.
inline Site Another(const Site& site, const Round& round) { return Substitute(site, FreshVariables(site, round)); }

/// That `first` runs before `second`. The iterations of a concurrent loop may run in any order, and are sure of none.
ir::Expr Precedes(const Site& first, const Site& second, bool is_sure);
/// Whether the load may read a cell that the store has written earlier in the round.
bool MaySee(const Site& load, const Site& store, const Round& round);

/// Throws Refusal if an index of a buffer with several axes can be shown to leave its own.
void RequireWithinAxes(const BufferUsage& usage);

}  // namespace tircheck::passes
