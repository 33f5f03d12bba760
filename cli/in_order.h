#pragma once

#include <functional>

#include "report/record.h"

namespace tircheck::cli {

/// Calls `judge` for each number below `count` on at most `jobs` threads, or with 0 on one a core, and hands the
/// records to `report` in order.
void JudgeInOrder(size_t count, size_t jobs, const std::function<report::Record(size_t)>& judge,
                  const std::function<void(report::Record)>& report);

}  // namespace tircheck::cli
