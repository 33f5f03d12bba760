// The thread's Z3, and the one way in which a query is put to it.
#pragma once

#include <chrono>
#include <optional>

#include "smt/z3_library.h"

namespace tircheck::smt {

z3::context& Context();
/// `resources` are in Z3's own units.
z3::solver LimitedSolver(unsigned resources, std::optional<std::chrono::steady_clock::time_point> deadline,
                         bool has_quantifier = false);
/// Checks, and logs the query.
z3::check_result Ask(z3::solver& solver);

}  // namespace tircheck::smt
