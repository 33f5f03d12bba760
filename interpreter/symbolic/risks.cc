#include "interpreter/symbolic/risks.h"

#include <algorithm>

#include "interpreter/fault.h"

namespace tircheck::interpreter {

void Risks::Add(uint64_t operation, uint64_t guard) {
  constexpr size_t kMost = size_t{1} << 22;
  if (certain_.size() + guarded_.size() == kMost)
    throw LimitReached("it has over 2^22 operations that may be undefined");
  if (guard == kAlways) return certain_.push_back(operation);
  guarded_.emplace_back(operation, guard);
}

bool Risks::AreAmong(Risks& before) {
  if ((certain_.empty() || certain_ == before.certain_) && guarded_.empty()) return true;
  std::ranges::sort(before.certain_);
  std::ranges::sort(before.guarded_);
  const auto is_certain = [&](uint64_t operation) { return std::ranges::binary_search(before.certain_, operation); };
  return std::ranges::all_of(certain_, is_certain) && std::ranges::all_of(guarded_, [&](const auto& risk) {
           return is_certain(risk.first) || std::ranges::binary_search(before.guarded_, risk);
         });
}

}  // namespace tircheck::interpreter
