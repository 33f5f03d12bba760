#include "interpreter/async_queues.h"

#include <algorithm>

#include "interpreter/fault.h"

namespace tircheck::interpreter {
namespace {

constexpr size_t kMostCopies = 1 << 16;

Index Apply(ir::ExprKind kind, const Index& a, const Index& b) {
  Index result;
  ApplyToLanes(Operation::Binary(kind, ir::Type::Int(64)), a, b, result);
  return result;
}

}  // namespace

void AsyncQueues::Issue(int64_t queue, const std::shared_ptr<Shadow>& shadow, const Touch& touch, uint32_t time) {
  Queue& into = queues_[queue];
  if (into.copies.size() == kMostCopies) throw LimitReached("it has more copies pending than the limit of 2^16");
  shadow->pending.push_back({touch.first_byte(), touch.end_byte()});
  into.copies.push_back({shadow, touch, time, into.closed});
}

void AsyncQueues::Commit(int64_t queue, const Index& running) {
  Index& closed = queues_[queue].closed;
  closed = Apply(ir::ExprKind::kAdd, closed, running);
}

bool AsyncQueues::Complete(ThreadRaces& races, Copy& copy, const Index& threads) {
  Touch landed = copy.touch;
  landed.mask = Both(landed.mask, threads);
  if (landed.mask.Is(0)) return false;
  races.Complete(*copy.shadow, landed, copy.time);
  copy.touch.mask = Without(copy.touch.mask, threads);
  if (!copy.touch.mask.Is(0)) return false;
  std::vector<Shadow::Span>& pending = copy.shadow->pending;
  pending.erase(std::ranges::find(pending, Shadow::Span{landed.first_byte(), landed.end_byte()}));
  return true;
}

void AsyncQueues::Wait(ThreadRaces& races, int64_t queue, const Index& running, const Index& allowed) {
  using enum ir::ExprKind;
  Queue& from = queues_[queue];
  // RemoveNoOp drops a wait whose count is negative.
  const Index waiting = Both(running, Apply(kGE, allowed, {0}));
  const Index first_left = Apply(kSub, from.closed, allowed);
  std::vector<Copy> left;
  for (Copy& copy : from.copies) {
    if (!Complete(races, copy, Both(waiting, Apply(kLT, copy.group, first_left)))) left.push_back(std::move(copy));
  }
  from.copies = std::move(left);
}

void AsyncQueues::Drain(ThreadRaces& races) {
  for (auto& [number, queue] : queues_) {
    for (Copy& copy : queue.copies) Complete(races, copy, {1});
  }
  Clear();
}

}  // namespace tircheck::interpreter
