// The one loop that shares work between threads.
#pragma once

#include <cstddef>
#include <functional>

namespace tircheck::worker {

/// How many cores the process may use.
size_t CountCores();

/// Calls `work` with each number below `count`, on this thread and on others: at most `jobs` in all, or with 0 any
/// number. Loops may nest, and together they never have more threads at work than the process has cores, so that no
/// time limit depends on `jobs`. After an error no more is begun, and that of the lowest number is passed on.
/// Each stack holds the deepest program that is allowed. No thread is left behind to be lost in a fork.
void ForEachInParallel(size_t count, size_t jobs, const std::function<void(size_t)>& work);

}  // namespace tircheck::worker
