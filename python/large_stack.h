// Walks over the IR recurse deeper than the stack of a Python thread allows.
#pragma once

#include <functional>

namespace tircheck::python {

/// Runs `work` on a stack that holds the deepest program that is allowed, and passes on what it throws. It stays on
/// the calling thread, which keeps that thread's Z3 context, and leaves no thread behind to be lost in a fork.
void OnLargeStack(const std::function<void()>& work);

}  // namespace tircheck::python
