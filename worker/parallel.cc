#include "worker/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <exception>
#include <map>
#include <mutex>
#include <vector>

namespace tircheck::worker {
namespace {

constexpr size_t kStackBytes = size_t{128} << 20;

/// The threads that loops have started, less the callers that only wait for theirs.
std::atomic<int> extra_threads = 0;

class Loop {
 public:
  Loop(size_t count, size_t jobs, const std::function<void(size_t)>& work) : count_(count), jobs_(jobs), work_(work) {}

  void Run() {
    // A core may come free at any time.
    while (Recruit() || TakeOne()) continue;
    if (!threads_.empty()) --extra_threads;
    for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
    if (!threads_.empty()) ++extra_threads;
    if (!errors_.empty()) std::rethrow_exception(errors_.begin()->second);
  }

 private:
  bool TakeOne() {
    const size_t number = next_++;
    if (number >= count_) return false;
    try {
      work_(number);
    } catch (...) {
      next_ = count_;
      const std::scoped_lock lock(mutex_);
      errors_[number] = std::current_exception();
    }
    return true;
  }

  bool Recruit() {
    if (next_ + 1 >= count_ || threads_.size() + 1 == jobs_) return false;
    const auto help = [](void* loop) -> void* {
      while (static_cast<Loop*>(loop)->TakeOne()) continue;
      --extra_threads;
      return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_t thread{};
    const bool has_started = ++extra_threads < cores_ && pthread_create(&thread, &attributes, help, this) == 0;
    pthread_attr_destroy(&attributes);
    has_started ? threads_.push_back(thread) : void(--extra_threads);
    return has_started;
  }

  const size_t count_;
  const size_t jobs_;
  const std::function<void(size_t)>& work_;
  const int cores_ = count_ > 1 ? static_cast<int>(CountCores()) : 1;
  std::atomic<size_t> next_ = 0;
  std::vector<pthread_t> threads_;
  std::mutex mutex_;
  std::map<size_t, std::exception_ptr> errors_;
};

}  // namespace

size_t CountCores() {
  cpu_set_t cores{};
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void ForEachInParallel(size_t count, size_t jobs, const std::function<void(size_t)>& work) {
  Loop(count, jobs, work).Run();
}

}  // namespace tircheck::worker
