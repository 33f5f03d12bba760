#include "smt/z3_session.h"

#include <algorithm>

#include "smt/fresh_start.h"
#include "smt/query_log.h"

namespace tircheck::smt {

namespace {

/// A process's first costs some 10 ms, and a later one 1.4 ms. Most pairs need none.
thread_local std::optional<z3::context> own_context;

}  // namespace

z3::context& Context() { return own_context ? *own_context : own_context.emplace(); }

void StartAfresh() { own_context.reset(); }

z3::solver LimitedSolver(unsigned resources, std::optional<std::chrono::steady_clock::time_point> deadline,
                         bool has_quantifier) {
  z3::solver solver = has_quantifier ? (z3::tactic(Context(), "simplify") & z3::tactic(Context(), "qsat")).mk_solver()
                                     : z3::solver(Context(), z3::solver::simple());
  solver.set("rlimit", resources);
  if (deadline) {
    const std::chrono::duration<double, std::milli> left = *deadline - std::chrono::steady_clock::now();
    solver.set("timeout", static_cast<unsigned>(std::clamp(left.count(), 1.0, 1e9)));
  }
  return solver;
}

z3::check_result Ask(z3::solver& solver) {
  const z3::check_result result = solver.check();
  const char* answer = result == z3::sat ? "sat" : result == z3::unsat ? "unsat" : "unknown";
  if (LogsQueries()) {
    // Printing makes terms, which in the solver's own context would steer its later searches.
    z3::context scratch;
    z3::solver copy(scratch, z3::solver::simple());
    copy.add(z3::expr_vector(scratch, solver.assertions()));
    LogQuery(answer, copy.to_smt2(answer));
  }
  return result;
}

}  // namespace tircheck::smt
