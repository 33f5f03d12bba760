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

uint64_t HashOfShapes(const ir::Module& module) {
  uint64_t hash = 0;
  for (const ir::Function& function : module.functions) {
    for (const ir::Param& param : function.params) {
      for (size_t axis = 0; param.buffer && axis < param.buffer->shape.size(); ++axis)
        hash = interpreter::Mix(hash, ir::AsInt(param.buffer->shape[axis]).value_or(0));
    }
  }
  return hash;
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
  uint64_t signature = HashOfShapes(*end);
  const auto leads_there = [&](const auto& link) {
    return link.signature == signature && OweTheSame(link.pair.options, pair.options) &&
           MeanTheSame(link.pair.after, *end) && !MeanTheSame(link.pair.before, *end);
  };
  // The links are in no order, and may form a ring.
  for (auto link = pairs_.begin();
       chain.size() < kLongestChain && (link = std::ranges::find_if(pairs_, leads_there)) != pairs_.end();) {
    chain.push_back(link->verdict);
    end = &link->pair.before;
    signature = HashOfShapes(*end);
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
  const uint64_t signature = HashOfShapes(pair.after);
  unpublished_.emplace(key, Link{std::move(pair), verdict, signature});
}

void RecentSchedules::Publish() {
  const std::scoped_lock lock(mutex_);
  for (auto& [key, link] : std::exchange(unpublished_, {})) pairs_.push_front(std::move(link));
  while (pairs_.size() > kMostPairs) pairs_.pop_back();
}

}  // namespace tircheck::gate
