#pragma once

namespace tircheck::smt {

/// Z3's answers depend on what it has been asked before. This makes the thread's Z3 forget that, so that a verdict is
/// the same whichever thread reaches it, and when. The thread must have no Solver or Terms alive.
void StartAfresh();

}  // namespace tircheck::smt
