// What a Location checks only on a GPU: alignment, and races between threads.
#include <fmt/core.h>

#include "interpreter/evaluator/location.h"

namespace tircheck::interpreter {

using enum ir::ExprKind;

void Location::CheckAlignment(Machine& machine, const Index& pointer) {
  const int size = type_.element_bytes();
  const Index first = Calculate(machine, kSub, positions_, Iota(machine.width, lanes_));
  const auto any_off = [&](const Index& values, Word multiple) {
    return Both(mask_, Calculate(machine, kNE, Calculate(machine, kFloorMod, values, {multiple}), {0}));
  };
  // TVM loads lane by lane unless it can show that the index is a multiple of the lanes.
  if (!is_store_ && !any_off(first, lanes_).Is(0)) return;
  const Index address = Calculate(machine, kAdd, Calculate(machine, kMul, first, {size}),
                                  {Memory::OffsetOf(pointer.base), pointer.pattern});
  const Index wrong = any_off(address, alignment);
  if (wrong.Is(0)) return;
  const Lane lane{int64_t{FirstLane(AnyWithin(wrong, machine.width))} * machine.width /
                      AnyWithin(wrong, machine.width).size() * lanes_,
                  int64_t{machine.width} * lanes_};
  machine.outcome.misaligned = machine.FaultAt(
      FaultKind::kMisaligned,
      fmt::format("{} a {} at {}, which is {} bytes past a multiple of {}", is_store_ ? "writes" : "reads",
                  ToString(type_.WithLanes(lanes_)), Place(lane), lane.Of(address) & (alignment - 1), alignment),
      lane);
}

void Location::CheckThreads(Machine& machine, const std::vector<uint8_t>* changes, bool is_atomic) {
  if (site_ == 0 && machine.sites.size() < Stamp::kMaxSites) {
    if (machine.sites.back() != machine.stmt) machine.sites.push_back(machine.stmt);
    site_ = static_cast<int>(machine.sites.size() - 1);
  }
  const int size = type_.element_bytes();
  const Touch touch{positions_,
                    mask_,
                    is_punned_ ? 0 : std::countr_zero(static_cast<unsigned>(size)),
                    size,
                    is_punned_ && !is_natural_ ? 1 : size,
                    site_};
  const std::shared_ptr<Shadow>& shadow = allocation_->shadow;
  const ThreadRaces::Manner manner{is_atomic, async_queue.has_value() && !is_atomic};
  const auto check = [&] {
    return changes ? machine.races.Write(shadow, touch, *changes, manner) : machine.races.Read(shadow, touch, manner);
  };
  machine.outcome.steps += changes || shadow->space == ir::Space::kGlobal ? 4 * positions_.size() : 16;
  for (auto clash = check(); clash; clash = check()) {
    const bool needs_only_lockstep =
        clash->kind != ThreadRaces::Clash::Kind::kPending && clash->block == machine.launch.block;
    if (!needs_only_lockstep || !machine.options.tolerates_races || machine.outcome.raced)
      ReportRace(machine, *clash, is_atomic ? "updates" : changes ? "writes" : "reads");
    machine.outcome.raced = true;
    machine.races.Tolerate();
  }
  if (changes && manner.is_async) machine.copies.Issue(*async_queue, shadow, touch, machine.races.now());
}

void Location::ReportRace(Machine& machine, const ThreadRaces::Clash& clash, const char* verb) const {
  static constexpr std::array kVerbs{"reads", "writes", "updates atomically", "copies to asynchronously"};
  // Of the lanes that the access has in common, the first.
  const int64_t width = int64_t{machine.width} * lanes_;
  const Lane lane{clash.lane * width / clash.width, width};
  const std::string rival = machine.launch.Name(clash.thread, clash.block);
  const char* rival_verb = kVerbs[static_cast<size_t>(clash.kind)];
  const char* cause = clash.kind == ThreadRaces::Clash::Kind::kPending ? "before the copy is waited for"
                      : clash.block == machine.launch.block            ? "with no barrier between"
                                                                       : "and blocks run in any order";
  machine.reads.clear();
  Fault fault = machine.FaultAt(
      FaultKind::kRace,
      fmt::format("{} {} {}, which {} {}, {}", machine.NameOfThread(lane), verb, Place(lane), rival, rival_verb, cause),
      lane);
  fault.cell = Place(lane);
  fault.rival = machine.sites[clash.site];
  fault.rival_story = fmt::format("the earlier access, by {}", rival);
  const Launch& launch = machine.launch;
  const int64_t* grid = &launch.extents[ir::kFirstBlockAxis];
  fault.collision =
      clash.block == launch.block
          ? Collision{false, launch.extents[0], launch.threads, clash.thread, lane.number * launch.threads / lane.width}
          : Collision{true, grid[0], Span({grid, grid + 3}, {}, 0), clash.block, launch.block};
  throw Fault(std::move(fault));
}

}  // namespace tircheck::interpreter
