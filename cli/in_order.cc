#include "cli/in_order.h"

#include <mutex>

#include "cli/terminal.h"
#include "worker/parallel.h"

namespace tircheck::cli {

void JudgeInOrder(size_t count, size_t jobs, const std::function<report::Record(size_t)>& judge,
                  const std::function<void(report::Record)>& report) {
  Progress progress("judging", count);
  std::mutex mutex;
  std::map<size_t, report::Record> early;
  size_t next = 0;
  worker::ForEachInParallel(count, jobs, [&](size_t i) {
    report::Record record = judge(i);
    progress.Advance();
    const std::scoped_lock lock(mutex);
    early.emplace(i, std::move(record));
    for (; early.contains(next); ++next) report(std::move(early.extract(next).mapped()));
  });
}

}  // namespace tircheck::cli
