// Allocations, views and matched regions.
#include <fmt/core.h>

#include <algorithm>

#include "interpreter/evaluator/compiler.h"
#include "ir/print.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;
using ir::Builtin;

std::vector<int64_t> Uniforms(Machine& machine, const std::vector<IndexNode*>& nodes) {
  std::vector<int64_t> values;
  values.reserve(nodes.size());
  for (IndexNode* node : nodes) values.push_back(Uniform(machine, node->Get(machine), "the size of an allocation"));
  return values;
}

}  // namespace

Word NewScratch(Machine& machine, Allocation::Kind kind, const std::string& name, ir::Type type, __int128 bytes,
                int copies) {
  if (bytes > Memory::kMaxBytes) throw LimitReached(fmt::format("{} is larger than the limit of 4 TiB", name));
  if (copies == 0) copies = machine.width;
  if (copies > 1 && bytes / type.element_bytes() * copies > Allocation::kMaxFlatCells && !machine.speculations.empty())
    machine.GiveUpLanes("");
  machine.outcome.steps += 200;
  return machine.memory.Add(
      std::make_unique<Allocation>(kind, name, type, static_cast<int64_t>(bytes), copies, machine.planes));
}

IndexNode* Compiler::Hold(IndexNode* value, std::vector<StmtNode*>& setup) {
  if (!value->is_computed()) return value;
  auto* held = New<IndexNode>();
  setup.push_back(NewStmt([held, value](Machine& machine) {
    held->value = value->Get(machine);
    return Flow::kNext;
  }));
  return held;
}

const Binding& Compiler::BindingOf(const ir::Buffer& buffer) {
  const Binding& binding = *bindings_.Find(buffer.get());
  used_loops_ |= binding.loops;
  return binding;
}

Origin Compiler::OriginOf(const ir::Expr& pointer) {
  if (const auto* ref = pointer->As<ir::BufferRefNode>())
    return pointer->kind == kBuffer ? Origin{} : BindingOf(ref->buffer).origin;
  if (pointer->kind == kAddressOf) return BindingOf(pointer->As<ir::AccessNode>()->access.buffer).origin;
  if (const Binding* binding = bindings_.Find(pointer.get())) return binding->origin;
  const auto* call = pointer->As<ir::CallNode>();
  if (!call) return {};
  if (call->builtin == Builtin::kAccessPtr) return OriginOf(call->operands[1]);
  const bool moves = call->builtin == Builtin::kHandleAddByteOffset || call->builtin == Builtin::kPtrByteOffset ||
                     call->builtin == Builtin::kReinterpret;
  if (moves && call->operands[0]->type.is_handle()) return OriginOf(call->operands[0]);
  return {.is_fresh = call->builtin == Builtin::kAllocWorkspace || call->builtin == Builtin::kStackAlloca};
}

void Compiler::DefineView(const ir::Buffer& buffer, IndexNode* pointer, Origin origin, LoopSet loops,
                          std::vector<StmtNode*>& setup) {
  Binding binding{.origin = origin.pointer ? origin : Origin{pointer, plans_.size(), origin.is_fresh, origin.site}};
  View& view = binding.view;
  view.pointer = pointer;
  binding.loops = loops | Tracking([&] {
                    view.offset = Hold(CompileIndex(buffer->elem_offset), setup);
                    view.strides.resize(buffer->shape.size(), Constant(1));
                    for (size_t i = 0; i < buffer->strides.size(); ++i)
                      view.strides[i] = Hold(CompileIndex(buffer->strides[i]), setup);
                    std::optional<Word> known = 1;
                    for (size_t i = buffer->strides.empty() ? buffer->shape.size() : 0; i > 1; --i) {
                      const auto literal = ir::AsInt(buffer->shape[i - 1]);
                      if (Word product = 0; known && literal && !__builtin_mul_overflow(*known, *literal, &product)) {
                        view.strides[i - 2] = Constant(*(known = product));
                        continue;
                      }
                      known.reset();
                      view.strides[i - 2] =
                          Hold(NewIndex([inner = view.strides[i - 1], extent = CompileIndex(buffer->shape[i - 1])](
                                            Machine& machine, Index& value) {
                                 value = Calculate(machine, kMul, inner->value, extent->Get(machine));
                               }),
                               setup);
                    }
                  });
  bindings_.Define(buffer.get(), std::move(binding));
}

Site& Compiler::Allocate(const ir::Buffer& buffer, std::vector<StmtNode*>& setup) {
  std::vector<IndexNode*> shape;
  std::vector<IndexNode*> strides;
  for (const ir::Expr& extent : buffer->shape) shape.push_back(CompileIndex(extent));
  for (const ir::Expr& stride : buffer->strides) strides.push_back(CompileIndex(stride));
  IndexNode* offset = CompileIndex(buffer->elem_offset);
  ++allocations_;
  Site& site = *New<Site>(buffer);
  IndexNode* pointer =
      NewIndex([buffer, shape, strides, offset, make = ScratchMaker(site)](Machine& machine, Index& value) {
        const std::vector<int64_t> extents = Uniforms(machine, shape);
        const std::vector<int64_t> steps = Uniforms(machine, strides);
        __int128 elements = Span(extents, steps, Uniforms(machine, {offset})[0]);
        // TVM also allocates the padding after the last row.
        if (!steps.empty() && elements > 0)
          elements = std::max(elements, std::min<__int128>(__int128{steps[0]} * extents[0], INT64_MAX));
        value.Set(make(machine, elements * buffer->dtype.lanes * buffer->dtype.element_bytes()));
      });
  DefineView(buffer, Hold(pointer, setup), {.is_fresh = true, .site = &site}, 0, setup);
  return site;
}

void Compiler::Declare(const ir::Buffer& buffer, const ir::Expr& data, std::vector<StmtNode*>& setup) {
  IndexNode* pointer = nullptr;
  const LoopSet loops = Tracking([&] { pointer = Hold(CompileIndex(data), setup); });
  DefineView(buffer, pointer, OriginOf(data), loops, setup);
}

void Compiler::Match(const ir::MatchBuffer& match, std::vector<StmtNode*>& setup) {
  const ir::BufferNode& buffer = *match.buffer;
  const size_t dropped = match.source.ranges.size() - buffer.shape.size();
  Binding binding = BindingOf(match.source.buffer);
  std::vector<IndexNode*> extents;
  binding.loops |= Tracking([&] {
    std::vector<IndexNode*> starts;
    for (const ir::Range& range : match.source.ranges) {
      starts.push_back(CompileIndex(range.min));
      extents.push_back(Hold(CompileIndex(range.extent), setup));
    }
    binding.view.offset = Hold(NewIndex([source = binding.view, starts](Machine& machine, Index& value) {
                                 ElementOf(machine, source, starts, value);
                               }),
                               setup);
  });
  binding.view.strides.erase(binding.view.strides.begin(),
                             binding.view.strides.begin() + static_cast<ptrdiff_t>(dropped));

  // A variable that is not yet defined takes the value. Anything else must equal it.
  const auto bind = [&](const ir::Expr& declared, IndexNode* actual, FaultKind kind, const char* role) {
    const bool defines = declared->kind == kVar && !bindings_.Find(declared.get());
    if (defines) bindings_.Define(declared.get(), {.value = {actual}, .loops = binding.loops});
    setup.push_back(NewStmt([&buffer, declared, actual, kind, role,
                             claimed = defines ? nullptr : CompileIndex(declared)](Machine& machine) {
      const Index value = Confine(actual->value, machine.mask);
      if (!claimed && (Wrap(declared->type, value.base) != value.base ||
                       Wrap(declared->type, value.greatest()) != value.greatest())) {
        machine.Raise(FaultKind::kOverflow,
                      fmt::format("{} of {} overflows {}", role, buffer.name, ToString(declared->type)));
      }
      const Index wrong = claimed ? Both(machine.mask, Calculate(machine, kNE, claimed->Get(machine), value)) : Index{};
      if (wrong.Is(0)) return Flow::kNext;
      const Lane lane = Lane::FirstOf(wrong);
      const std::string message = fmt::format("{} of {} is {}, but that of its region is {}", role, buffer.name,
                                              lane.Of(claimed->value), lane.Of(value));
      if (kind != FaultKind::kContiguity) machine.Raise(kind, message, lane);
      if (!machine.outcome.discontiguous) machine.outcome.discontiguous = machine.FaultAt(kind, message, lane);
      return Flow::kNext;
    }));
  };
  // The literal 0 is what a script gets when it says nothing of the offset.
  if (ir::AsInt(buffer.elem_offset) != 0)
    bind(buffer.elem_offset, binding.view.offset, FaultKind::kIllFormed, "the elem_offset");
  for (size_t i = buffer.strides.size(); i > 0; --i)
    bind(buffer.strides[i - 1], binding.view.strides[i - 1], FaultKind::kContiguity, "a stride");
  for (size_t i = 0; i < buffer.shape.size(); ++i)
    bind(buffer.shape[i], extents[dropped + i], FaultKind::kIllFormed, "an extent");
  binding.extents.emplace(extents.begin() + static_cast<ptrdiff_t>(dropped), extents.end());
  bindings_.Define(match.buffer.get(), std::move(binding));
}

Location* Compiler::CompileLocation(const ir::Access& access, ir::AccessUse use) {
  Binding binding;
  std::vector<IndexNode*> indices;
  const LoopSet loops = Tracking([&] {
    binding = BindingOf(access.buffer);
    for (const ir::Expr& index : access.indices) indices.push_back(CompileIndex(index));
  });
  for (size_t depth = 0; use == ir::AccessUse::kStore && depth < plans_.size(); ++depth) {
    LoopPlan& plan = *plans_[depth];
    if (binding.origin.depth > depth || binding.origin.pointer->is_computed()) {
      plan.has_unknown_stores |= !binding.origin.is_fresh;
    } else {
      if (std::ranges::find(plan.targets, binding.origin.pointer) == plan.targets.end())
        plan.targets.push_back(binding.origin.pointer);
      plan.is_dependent |= (loops & LoopBit(depth)) == 0;
    }
    plan.is_dependent |= plan.has_unknown_stores;
  }
  NoteUse(binding.origin);
  auto* location = New<Location>(access, std::move(binding.view), std::move(indices),
                                 access.mask ? CompileCondition(access.mask) : nullptr);
  location->alignment = AlignmentOf(access, binding.origin);
  if (threads_.is_async) location->async_queue = threads_.commit_queue;
  return location;
}

IndexNode* Compiler::CompileAddress(const ir::Access& access) {
  std::vector<IndexNode*> indices;
  for (const ir::Expr& index : access.indices) {
    const ir::Expr& first_lane = index->type.is_scalar() ? index
                                 : index->kind == kRamp  ? index->operands[0]
                                                         : Keep(ir::Shuffle({index}, {0}));
    indices.push_back(CompileIndex(first_lane));
  }
  const Word size = Word{access.buffer->dtype.lanes} * access.buffer->dtype.element_bytes();
  return NewIndex([view = BindingOf(access.buffer).view, indices, size](Machine& machine, Index& value) {
    ElementOf(machine, view, indices, value);
    value = MovePointer(machine, view.pointer->Get(machine), Calculate(machine, kMul, value, {size}));
  });
}

Index MovePointer(Machine& machine, const Index& pointer, const Index& bytes) {
  const Index distance = Confine(bytes, machine.MaskFor(1));
  if (distance.base < -Memory::kMaxBytes || distance.greatest() > Memory::kMaxBytes) {
    throw LimitReached("it moves a pointer further than the limit of 4 TiB");
  }
  return Calculate(machine, kAdd, pointer, distance);
}

}  // namespace tircheck::interpreter
