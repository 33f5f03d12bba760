#include "interpreter/evaluator/location.h"

#include <fmt/core.h>

#include <algorithm>

#include "interpreter/punning.h"
#include "ir/error.h"
#include "ir/text.h"

namespace tircheck::interpreter {

using enum ir::ExprKind;

void ElementOf(Machine& machine, const View& view, const std::vector<IndexNode*>& indices, Index& element) {
  element = view.offset->Get(machine);
  for (size_t i = 0; i < indices.size(); ++i) {
    const Index& index = indices[i]->Get(machine);
    const Index& stride = view.strides[i]->value;
    if (stride.Is(1)) {
      Accumulate(machine, element, index);
    } else {
      Accumulate(machine, element, Calculate(machine, kMul, index, stride));
    }
  }
}

Location::Location(const ir::Access& access, View view, std::vector<IndexNode*> indices, IndexNode* mask)
    : buffer_(access.buffer),
      type_(access.buffer->dtype.element()),
      lanes_(access.type().lanes),
      view_(std::move(view)),
      indices_(std::move(indices)),
      mask_node_(mask) {
  if (type_.is_handle()) throw Unsupported("a buffer of pointers, " + buffer_->name);
}

std::string Location::Place(Lane lane) const {
  const std::string indices =
      Join(indices_, ", ", [&](const IndexNode* index) { return std::to_string(lane.Of(index->value)); });
  return fmt::format("{}[{}]", buffer_->name, indices_.empty() ? "()" : indices);
}

void Location::CheckBounds(Machine& machine, const Index& at, int unit, int length) const {
  const int64_t last = (allocation_->bytes() >> std::countr_zero(static_cast<unsigned>(unit))) - length;
  if (at.base >= 0 && at.greatest() <= last) return;
  Lane lane{0, std::max(at.size(), mask_.size())};
  while (lane.Of(mask_) == 0 || (lane.Of(at) >= 0 && lane.Of(at) <= last)) ++lane.number;
  if (allocation_->origin() != 0) throw LimitReached("it indexes a bare pointer beyond the limit of 2^37 cells");
  machine.Raise(
      FaultKind::kOutOfBounds,
      fmt::format("{} {}: {} {} of {}, which has {}", is_store_ ? "writes" : "reads", Place(lane),
                  unit == type_.element_bytes() ? "cell" : "byte", lane.Of(at), allocation_->name, last + length),
      lane);
}

bool Location::Locate(Machine& machine, bool is_store) {
  is_store_ = is_store;
  mask_ = machine.MaskFor(lanes_);
  if (mask_node_) mask_ = Both(mask_, mask_node_->Get(machine));
  ElementOf(machine, view_, indices_, positions_);
  if (mask_.Is(0)) return false;
  if (const int lanes = buffer_->dtype.lanes; lanes > 1) {
    positions_ = Calculate(machine, kMul, positions_, {lanes});
    Accumulate(machine, positions_, Iota(machine.width * (lanes_ / lanes), lanes));
  }
  const Index& pointer = view_.pointer->Get(machine);
  if (alignment != 0 && !machine.outcome.misaligned) CheckAlignment(machine, pointer);
  allocation_ = machine.memory.Find(pointer.base);
  const int size = type_.element_bytes();
  const int64_t offset = Memory::OffsetOf(pointer.base);
  is_punned_ = false;
  if (pointer.pattern || !allocation_ || allocation_->type() != type_ || allocation_->punning ||
      (offset & (size - 1)) != 0) {
    LocateSlowly(machine, Confine(pointer, mask_));
    return true;
  }
  if (offset != 0) Accumulate(machine, positions_, {offset / size});
  if (mask_.pattern) positions_ = Confine(positions_, mask_);
  CheckBounds(machine, positions_, size, 1);
  if (allocation_->copy_start().pattern) Accumulate(machine, positions_, Confine(allocation_->copy_start(), mask_));
  return true;
}

void Location::LocateSlowly(Machine& machine, const Index& pointer) {
  if (Memory::StartOf(pointer.base) != Memory::StartOf(pointer.greatest())) {
    machine.GiveUpLanes("a pointer whose allocation differs between threads");
  }
  allocation_ = machine.memory.Find(pointer.base);
  if (!allocation_) {
    const Lane lane = Lane::FirstOf(mask_);
    machine.Raise(FaultKind::kOutOfBounds,
                  fmt::format("accesses {} through a pointer that is null or no longer valid", Place(lane)), lane);
  }
  if (allocation_->type() != type_ && !allocation_->Retype(type_) &&
      std::min(allocation_->type().bits, type_.bits) < 8) {
    throw Unsupported(fmt::format("a view of {} as {}, whose packing depends on the target",
                                  ToString(allocation_->type()), ToString(type_)));
  }
  const int size = type_.element_bytes();
  const int cell_size = allocation_->type().element_bytes();
  Index bytes = Calculate(machine, kMul, positions_, {size});
  Accumulate(machine, bytes, {Memory::OffsetOf(pointer.base), pointer.pattern});
  bytes = Confine(bytes, mask_);
  is_natural_ = Calculate(machine, kFloorMod, bytes, {size}).Is(0);
  is_punned_ = allocation_->punning || size != cell_size || !is_natural_;
  positions_ = is_punned_ ? bytes : Calculate(machine, kFloorDiv, bytes, {size});
  CheckBounds(machine, positions_, is_punned_ ? 1 : size, is_punned_ ? size : 1);
  Accumulate(machine, positions_,
             Calculate(machine, kMul, Confine(allocation_->copy_start(), mask_), {is_punned_ ? cell_size : 1}));
  is_natural_ &= !allocation_->copy_start().pattern || allocation_->bytes() % size == 0;
  if (is_punned_ && !allocation_->punning) allocation_->punning = std::make_unique<Punning>(*allocation_);
}

Cell Location::Peek(const Machine& machine, Word position) const {
  return is_punned_ ? allocation_->punning->Load(*machine.domain, position, type_) : allocation_->Get(position);
}

void Location::CheckRaces(Machine& machine, Watch& watch, const Data* stored) {
  const int size = type_.element_bytes();
  for (Lane lane{0, std::max({positions_.size(), mask_.size(), stored ? stored->size() : 1})}; lane.number < lane.width;
       ++lane.number) {
    if (lane.Of(mask_) == 0) continue;
    const Word position = lane.Of(positions_);
    const bool changes = stored && Peek(machine, position)[0] != stored->At(lane.number, lane.width)[0];
    for (int k = 0; k < (is_punned_ ? size : 1); ++k) {
      const int64_t byte = is_punned_ ? position + k : position * size;
      const auto clash =
          stored ? watch.races.Write(allocation_->serial, byte, changes) : watch.races.Read(allocation_->serial, byte);
      if (!clash) continue;
      machine.Raise(
          FaultKind::kRace,
          fmt::format("{} {}, which iteration {} = {} of the same {} loop {}", stored ? "writes" : "reads", Place(lane),
                      watch.loop->var->name, lane.Of(*watch.min) + clash->iteration * lane.Of(*watch.step),
                      watch.loop->kind == ir::ForKind::kVectorized ? "vectorized"
                      : watch.loop->kind == ir::ForKind::kParallel ? "parallel"
                                                                   : "virtual thread",
                      clash->wrote ? "writes" : "reads"),
          lane);
    }
  }
}

void Location::NoteTouches(Machine& machine, bool is_store) const {
  if (!is_punned_) return allocation_->touches->Record(positions_, is_store);
  const int cell_size = allocation_->type().element_bytes();
  // The iterations that are left out may store the rest of a cell.
  if (!is_natural_ || type_.element_bytes() < cell_size) throw LimitReached("it cannot be sampled");
  Index cells = Calculate(machine, kFloorDiv, positions_, {cell_size});
  for (int done = 0; done < type_.element_bytes(); done += cell_size, ++cells.base)
    allocation_->touches->Record(cells, is_store);
}

void Location::Log(Machine& machine, const Data* stored) {
  if (allocation_->touches) NoteTouches(machine, stored != nullptr);
  if (allocation_->watchers == 0 && machine.blind_watches == 0) return;
  if (!machine.speculations.empty()) {
    if (is_punned_ && allocation_->watchers > 0) machine.GiveUpLanes("");
    machine.speculations.top().log.Record(allocation_->serial, positions_, mask_, stored != nullptr);
  }
  for (size_t i = 0; i < machine.watches.size(); ++i) CheckRaces(machine, machine.watches[i], stored);
}

void Location::Load(Machine& machine, Data& out) {
  const Index outer_doubt = machine.planes > 1 ? std::exchange(machine.doubt, {}) : Index{};
  if (!Locate(machine, false)) {
    out.Assign({kUninitialized}, machine.planes);
  } else {
    Log(machine, nullptr);
    if (allocation_->shadow) CheckThreads(machine, nullptr);
    machine.reads.push_back(this);
    if (is_punned_ && is_natural_) {
      allocation_->punning->Load(*machine.domain, positions_, type_, out);
    } else if (is_punned_) {
      out.Reset(positions_.size(), machine.planes);
      for (int i = 0; i < out.size(); ++i) out.Set(i, Peek(machine, positions_.At(i, out.size())));
    } else {
      allocation_->Load(positions_, out);
      if (allocation_->type() != type_)
        machine.domain->Apply(Operation::Reinterpret(type_, allocation_->type()), out, nullptr, nullptr);
    }
    if (mask_node_ && mask_.pattern) {
      out.SpreadTo(std::max(out.size(), mask_.size()));
      for (int i = 0; i < out.size(); ++i) {
        if (mask_.At(i, out.size()) == 0) out.Set(i, {kUninitialized});
      }
    }
  }
  if (machine.planes > 1) {
    // The doubt about the address is now the value's.
    SpreadDoubt(machine, machine.doubt, out);
    machine.doubt = outer_doubt;
  }
}

void Location::CheckStoreToParameter(Machine& machine, const Data& values) const {
  const Index lanes =
      Both(mask_, LanesWhere(machine, values, [](const Cell& cell) { return cell[0] == kUninitialized; }));
  if (lanes.Is(0)) return;
  NoteDoubt(machine, values, lanes_);
  machine.Raise(FaultKind::kUninitialized, "stores an uninitialised value in " + Place(Lane::FirstOf(lanes)),
                Lane::FirstOf(lanes));
}

int Location::StorageOf(const Machine& machine) const {
  const auto storage =
      std::ranges::find(machine.storages, allocation_, [&](Word pointer) { return machine.memory.Find(pointer); });
  return storage == machine.storages.end() ? -1 : static_cast<int>(storage - machine.storages.begin());
}

void Location::Announce(const Machine& machine, const Data& values) const {
  const auto strides = [&] {
    std::vector<int64_t> cells;
    for (const IndexNode* stride : view_.strides) {
      if (stride->value.pattern) return std::vector<int64_t>{};
      cells.push_back(stride->value.base * buffer_->dtype.lanes);
    }
    return cells;
  };
  const auto capture = [&](int64_t lane, int64_t lanes) {
    return std::pair(Place({lane, lanes}), machine.Capture({lane, lanes}));
  };
  machine.options.listener->Hear({*allocation_, allocation_->serial - machine.first_serial, StorageOf(machine), type_,
                                  positions_, is_punned_ ? 1 : type_.element_bytes(), mask_, values, strides, capture});
}

void Location::Store(Machine& machine, Data& values) {
  const bool takes_part = Locate(machine, true);
  machine.CommitToDoubt();
  if (!takes_part) return;
  if (machine.options.listener) Announce(machine, values);
  if (allocation_->kind == Allocation::Kind::kParameter && values.may_be_poison) CheckStoreToParameter(machine, values);
  if (!is_punned_ && allocation_->type() != type_) {
    machine.domain->Apply(Operation::Reinterpret(allocation_->type(), type_), values, nullptr, nullptr);
  }
  Log(machine, &values);
  if (async_queue && !allocation_->shadow) allocation_->shadow = std::make_shared<Shadow>(allocation_->space);
  if (!is_punned_ && !allocation_->shadow) return allocation_->Store(positions_, mask_, values);
  static thread_local std::vector<uint8_t> changes;
  if (is_punned_ && is_natural_) {
    // Bytes that only change their type must not count as changed where threads repeat one another's stores.
    const bool is_repeated = allocation_->shadow && !machine.symbolic && positions_.size() < machine.width;
    const Machine::Temporary old(machine);
    if (is_repeated) allocation_->punning->Load(*machine.domain, positions_, type_, *old);
    allocation_->punning->Store(positions_, mask_, type_, values, changes);
    for (int64_t lane = 0, lanes = std::ssize(changes); is_repeated && lane < lanes; ++lane)
      changes[lane] = changes[lane] != 0 && old->At(lane, lanes)[0] != values.At(lane, lanes)[0] ? 1 : 0;
  } else if (is_punned_) {
    changes.resize(std::max({positions_.size(), mask_.size(), values.size()}));
    for (Lane lane{0, std::ssize(changes)}; lane.number < lane.width; ++lane.number) {
      if (lane.Of(mask_) == 0) continue;
      changes[lane.number] =
          allocation_->punning->Store(lane.Of(positions_), type_, values.At(lane.number, lane.width)) ? 1 : 0;
    }
  } else {
    allocation_->Store(positions_, mask_, values, changes);
  }
  if (allocation_->shadow) CheckThreads(machine, &changes);
}

void Location::Update(Machine& machine, const std::function<void(int, Data&)>& update, Data& old_values) {
  Locate(machine, true);
  // The iterations that are left out may update the cell too, so a difference shows nothing.
  machine.outcome.is_doubtful |= machine.is_in_window;
  if (allocation_->touches) NoteTouches(machine, true);
  machine.CommitToDoubt();
  const Machine::Temporary value(machine);
  const Machine::Temporary new_values(machine);
  const ir::Type held = is_punned_ ? type_ : allocation_->type();
  for (Data* data : {&old_values, &*new_values}) {
    data->Assign({0}, machine.planes);
    data->SpreadTo(machine.width);
  }
  for (Lane lane{0, machine.width}; lane.number < lane.width; ++lane.number) {
    if (lane.Of(mask_) == 0) continue;
    const auto number = static_cast<int>(lane.number);
    value->Assign(Peek(machine, lane.Of(positions_)), machine.planes);
    if (held != type_) machine.domain->Apply(Operation::Reinterpret(type_, held), *value, nullptr, nullptr);
    old_values.Set(number, value->Get(0));
    update(number, *value);
    if (held != type_) machine.domain->Apply(Operation::Reinterpret(held, type_), *value, nullptr, nullptr);
    new_values->Set(number, value->Get(0));
    is_punned_ ? void(allocation_->punning->Store(lane.Of(positions_), type_, value->Get(0)))
               : allocation_->Set(lane.Of(positions_), value->Get(0));
  }
  machine.outcome.steps += int64_t{40} * machine.width;
  if (machine.options.listener) Announce(machine, *new_values);
  if (allocation_->kind == Allocation::Kind::kParameter && new_values->may_be_poison)
    CheckStoreToParameter(machine, *new_values);
  const std::vector<uint8_t> changes(machine.width, 1);
  if (allocation_->shadow) CheckThreads(machine, &changes, true);
}

std::optional<Read> Location::Describe(const Machine& machine, Lane lane) const {
  if (lane.Of(mask_) == 0 || allocation_->kind == Allocation::Kind::kDescriptor) return std::nullopt;
  const Word position = lane.Of(positions_);
  Word value = Peek(machine, position)[0];
  if (!is_punned_ && !IsPoison(value)) value = FromBits(type_, ToBits(allocation_->type(), value));
  return Read{Place(lane),
              Show(type_, value),
              is_punned_ ? -1 : StorageOf(machine),
              position - allocation_->origin(),
              allocation_->kind == Allocation::Kind::kParameter ? "" : allocation_->name,
              allocation_->serial - machine.first_serial,
              allocation_->bytes(),
              is_punned_ ? position : position * type_.element_bytes(),
              type_.is_float() ? std::optional(ToReal(value)) : std::nullopt};
}

}  // namespace tircheck::interpreter
