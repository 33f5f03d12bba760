#include "interpreter/evaluator/external.h"

#include <fmt/core.h>

#include <algorithm>

#include "interpreter/evaluator/abi.h"
#include "interpreter/punning.h"
#include "ir/text.h"

namespace tircheck::interpreter {
namespace {

constexpr size_t kMaxCalls = 1 << 20;
/// How far a callee is taken to reach from a pointer with no end.
constexpr int64_t kUnboundedReach = 4096;
/// TracedArgument::holdings only names the kind of a fault, so it is left out once it would cost more than this.
constexpr int64_t kMostHeldCells = 1 << 18;

/// The cells that a pointer reaches.
class Reachable {
 public:
  Reachable(Machine& machine, Allocation& allocation, int64_t offset, const Reach& reach)
      : machine_(machine),
        allocation_(allocation),
        offset_(offset),
        type_(reach.type),
        size_(type_.element_bytes()),
        room_(offset < 0 ? 0 : std::max<int64_t>(allocation.bytes() - offset, 0) / size_),
        count_(reach.cells ? std::ssize(*reach.cells) : std::clamp<int64_t>(reach.bytes / size_, 0, room_)),
        cells_(reach.cells.value_or(std::vector<int64_t>{})) {
    if (allocation.type() != type_) allocation.Retype(type_);
    if (!allocation.punning && (allocation.type() != type_ || offset % size_ != 0))
      allocation.punning = std::make_unique<Punning>(allocation);
    machine.outcome.steps += 8 * count_;
    machine.CheckLimits();
  }

  int64_t count() const { return count_; }
  ir::Type type() const { return type_; }

  Cell Get(int64_t number) const {
    const int64_t i = Locate(number);
    if (i < 0) return {kUninitialized};
    return allocation_.punning ? allocation_.punning->Load(*machine_.domain, offset_ + i * size_, type_)
                               : allocation_.Get(offset_ / size_ + i);
  }

  void Set(int64_t number, const Cell& cell) const {
    const int64_t i = Locate(number);
    if (i < 0) return;
    if (allocation_.punning) return void(allocation_.punning->Store(offset_ + i * size_, type_, cell));
    allocation_.Set(offset_ / size_ + i, cell);
  }

 private:
  /// Negative if there is no such cell.
  int64_t Locate(int64_t number) const {
    const int64_t i = number >= count_ ? -1 : cells_.empty() ? number : cells_[number];
    return i < room_ ? i : -1;
  }

  Machine& machine_;
  Allocation& allocation_;
  int64_t offset_;
  ir::Type type_;
  int size_;
  int64_t room_;
  int64_t count_;
  std::vector<int64_t> cells_;
};

std::string Numbers(const std::vector<int64_t>& numbers) {
  return Join(numbers, ", ", [](int64_t number) { return std::to_string(number); });
}

/// Fills in `traced` for a pointer. `model` is the same argument in the trace to refine, or null.
std::optional<Reachable> TracePointer(Machine& machine, const ExternalArgument& argument, const TracedArgument* model,
                                      TracedArgument& traced) {
  Word pointer = argument.actual.value[0];
  std::optional<Reach> declared = argument.declared;
  if (const auto tensor = ReadTensor(machine, pointer)) {
    const int64_t size = int64_t{tensor->type.lanes} * tensor->type.element_bytes();
    pointer = tensor->data + tensor->elem_offset * size;
    declared = Reach{.type = tensor->type.element(),
                     .bytes = std::min(Span(tensor->shape, tensor->strides, 0), Memory::kMaxBytes) * size};
    traced.text = fmt::format("{}[{}]{}", ToString(tensor->type), Numbers(tensor->shape),
                              tensor->strides.empty() ? "" : " with strides " + Numbers(tensor->strides));
  }
  Allocation* allocation = machine.memory.Find(pointer);
  traced.kind = TracedArgument::Kind::kText;
  if (pointer == 0) {
    traced.text = "null";
    return std::nullopt;
  }
  if (!allocation) machine.Raise(FaultKind::kOutOfBounds, "passes a pointer that is no longer valid");
  if (allocation->kind == Allocation::Kind::kString) {
    traced.text = '"' + allocation->name + '"';
    return std::nullopt;
  }
  traced.kind = TracedArgument::Kind::kPointer;
  const int64_t offset = Memory::OffsetOf(pointer);
  const int64_t rest = allocation->origin() != 0 ? kUnboundedReach : allocation->bytes() - offset;
  Reach& reach = traced.reach;
  const bool follows = model && model->kind == traced.kind;
  reach = follows    ? model->reach
          : declared ? *declared
                     : Reach{.type = allocation->type(), .bytes = rest, .is_declared = false};
  const auto can_be_known = [](const ViewPart& was, const ViewPart& is) {
    return !was.carriers.empty() || was.value == is.value;
  };
  traced.has_own_view = reach.cells && declared && declared->cells && reach.type == declared->type &&
                        std::ranges::equal(reach.layout, declared->layout, can_be_known);
  if (traced.has_own_view) {
    reach.cells = declared->cells;
    for (size_t k = 0; k < reach.layout.size(); ++k) reach.layout[k].value = declared->layout[k].value;
  }
  if (argument.declared && !declared->cells) traced.covered_bytes = std::min(declared->bytes, rest);
  if (reach.type.is_void() || ir::ParseType(ToString(reach.type)) != reach.type) reach.type = allocation->type();
  reach.private_bytes = allocation->kind == Allocation::Kind::kParameter ? -1 : rest;
  const Reachable window(machine, *allocation, offset, reach);
  if (allocation->bytes() / reach.type.element_bytes() <=
      kMostHeldCells / (std::ssize(machine.outcome.trace) + 1) / (std::ssize(machine.outcome.trace) + 1)) {
    const Reachable whole(machine, *allocation, 0, {reach.type, allocation->bytes()});
    traced.holdings = {0, window.Get(0)[0]};
    for (int64_t i = 0; i < whole.count(); ++i)
      traced.holdings->first += IsPoison(whole.Get(i)[0]) ? 0 : Mix(1, whole.Get(i)[0]);
  }
  if (!follows) reach.counted.assign(reach.is_read ? window.count() : 0, false);
  reach.digest = 0;
  for (int64_t i = 0; i < std::ssize(reach.counted); ++i) {
    const Cell cell = window.Get(i);
    if (!follows) reach.counted[i] = !IsPoison(cell[0]);
    if (!reach.counted[i]) continue;
    // The two zeros count as one.
    reach.digest = Mix(reach.digest, reach.type.is_float() && cell[0] == INT64_MIN && !machine.symbolic ? 0 : cell[0]);
    traced.is_doubtful |=
        machine.domain->IsDoubtful(cell) || (IsPoison(cell[0]) && !reach.is_declared && reach.private_bytes >= 0);
  }
  return reach.is_written ? std::optional(window) : std::nullopt;
}

}  // namespace

Word Arbitrary(const Machine& machine, ir::Type type, uint64_t hash) {
  return type.is_void()     ? 0
         : machine.symbolic ? ToSymbol(Mix(hash, static_cast<uint64_t>(type.code), type.bits))
                            : FromNumber(type, static_cast<double>(hash % 8));
}

Cell CallExternal(Machine& machine, const std::string& name, const std::vector<ExternalArgument>& arguments,
                  ir::Type result) {
  // Choosing a device is not an effect.
  if (name == "__tvm_set_device") return {0};
  machine.CommitToDoubt();
  Trace& trace = machine.outcome.trace;
  if (trace.size() == kMaxCalls) throw LimitReached("it makes more external calls than the limit of 2^20");
  const Trace* models = machine.options.model;
  const ExternalCall* model = models && trace.size() < models->size() ? &(*models)[trace.size()] : nullptr;
  ExternalCall call{name, {}, machine.Capture()};
  std::vector<std::optional<Reachable>> written;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Actual actual = Widen(machine, arguments[i].actual);
    if (IsPoison(actual.value[0])) machine.Raise(FaultKind::kUninitialized, "passes an uninitialised value to " + name);
    TracedArgument& traced = call.arguments.emplace_back();
    if (actual.type.is_handle() || actual.type.is_void()) {
      written.push_back(TracePointer(machine, arguments[i],
                                     model && i < model->arguments.size() ? &model->arguments[i] : nullptr, traced));
    } else {
      traced.type = actual.type;
      traced.value = actual.value;
    }
  }
  for (const TracedArgument& pointer : call.arguments) {
    for (const ViewPart& part : pointer.reach.layout) {
      for (const size_t carrier : part.carriers) {
        if (carrier >= call.arguments.size()) continue;
        TracedArgument& number = call.arguments[carrier];
        number.fits_view = number.fits_view.value_or(true) && number.value[0] == part.value;
      }
    }
  }
  const uint64_t place = Mix(machine.inputs->seed, trace.size());
  for (size_t i = 0; i < written.size(); ++i) {
    for (int64_t k = 0; written[i] && k < written[i]->count(); ++k)
      written[i]->Set(k, {Arbitrary(machine, written[i]->type(), Mix(place, i, k))});
  }
  trace.push_back(std::move(call));
  machine.outcome.steps += 500;
  // Often a status, where 0 means success, so some inputs give nothing else.
  return {machine.inputs->seed % 2 == 0 && !result.is_float() && !machine.symbolic ? 0
                                                                                   : Arbitrary(machine, result, place)};
}

}  // namespace tircheck::interpreter
