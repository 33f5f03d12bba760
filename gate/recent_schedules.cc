#include "gate/recent_schedules.h"

#include <algorithm>

#include "gate/step.h"
#include "ir/equal.h"
#include "ir/threads.h"
#include "verifier/check.h"
#include "verifier/contract.h"

namespace tircheck::gate {
namespace {

/// DLight schedules every function of a model before its pass ends.
constexpr size_t kMostPairs = 1024;
constexpr size_t kLongestChain = 64;

bool MeanTheSame(const ir::Module& a, const ir::Module& b) {
  if (a.functions.size() != 1 || b.functions.size() != 1 || a.fixes_vscale != b.fixes_vscale) return false;
  const ir::Function& x = a.functions[0];
  const ir::Function& y = b.functions[0];
  return x.body && y.body && ir::Identical(x, y) && ir::DeviceOf(x) == ir::DeviceOf(y) &&
         x.IntAttr("s_tir") == y.IntAttr("s_tir") && x.is_noalias() == y.is_noalias();
}

bool OweTheSame(const Options& a, const Options& b) {
  // Assumptions, maps and preconditions go by names, which Identical ignores.
  return verifier::ContractOf(a.pass, "") == verifier::ContractOf(b.pass, "") && a.stage == b.stage &&
         a.tolerance == b.tolerance && a.assumptions.empty() && b.assumptions.empty() && a.remaps.empty() &&
         b.remaps.empty() && !a.preconditions;
}

}  // namespace

std::optional<Verdict> RecentSchedules::Find(const Pair& pair) {
  const std::scoped_lock lock(mutex_);
  std::vector<Verdict> chain;
  const ir::Module* end = &pair.after;
  const auto leads_there = [&](const auto& link) {
    return OweTheSame(link.first.options, pair.options) && MeanTheSame(link.first.after, *end) &&
           !MeanTheSame(link.first.before, *end);
  };
  // The links are in no order, and may form a ring.
  for (auto link = pairs_.begin();
       chain.size() < kLongestChain && (link = std::ranges::find_if(pairs_, leads_there)) != pairs_.end();) {
    chain.push_back(link->second);
    end = &link->first.before;
    if (!MeanTheSame(*end, pair.before)) continue;
    Verdict weakest = Weakest(chain);
    const auto holds_there = [&](const Verdict& link) { return link.fixed.empty() || link.fixed == weakest.fixed; };
    if (!std::ranges::all_of(chain, holds_there)) weakest.status = Verdict::Status::kTested;
    return weakest;
  }
  return std::nullopt;
}

void RecentSchedules::Add(const std::string& key, Pair pair, const Verdict& verdict) {
  if (pair.options.pass != kSchedule || !verdict.passes()) return;
  const std::scoped_lock lock(mutex_);
  unpublished_.emplace(key, std::pair(std::move(pair), verdict));
}

void RecentSchedules::Publish() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, link] : std::exchange(unpublished_, {})) pairs_.push_front(std::move(link));
  while (pairs_.size() > kMostPairs) pairs_.pop_back();
}

}  // namespace tircheck::gate
