#include "interpreter/evaluator/node.h"

#include <algorithm>

namespace tircheck::interpreter {

void AddressArithmetic(Machine& machine, ir::ExprKind kind, const Index& a, const Index& b, Index& result) {
  static const auto kOperations = [] {
    std::array<Operation, static_cast<size_t>(ir::ExprKind::kOr) + 1> operations{};
    for (size_t i = 0; i < operations.size(); ++i)
      operations[i] = Operation::Binary(static_cast<ir::ExprKind>(i), ir::Type::Int(64));
    return operations;
  }();
  const Index faults = ApplyToLanes(kOperations[static_cast<size_t>(kind)], a, b, result);
  if (faults.Is(0)) return;
  const Index running = Both(faults, machine.MaskFor(std::max(faults.size() / machine.width, 1)));
  if (!running.Is(0))
    machine.Raise(FaultKind::kOutOfBounds, "an address does not fit in 64 bits", Lane::FirstOf(running));
}

Word Uniform(Machine& machine, const Index& index, const char* what) {
  const Index running = Confine(index, machine.MaskFor(1));
  if (!running.is_uniform()) machine.GiveUpLanes(std::string(what) + " that differs between threads");
  return running.base;
}

void Lift(const Machine& machine, const Index& index, Data& out) {
  if (index.is_uniform()) return out.Assign({index.base}, machine.planes);
  out.Reset(index.size(), machine.planes);
  index.CopyTo(out.plane(), out.size());
  for (int k = 1; k < machine.planes; ++k) std::fill_n(out.plane(k), out.size(), 0);
}

void NoteDoubt(Machine& machine, const Data& data, int vector_lanes) {
  if (machine.planes == 1) return;
  const Index doubtful = LanesWhere(machine, data, [&](const Cell& cell) { return machine.domain->IsDoubtful(cell); });
  machine.doubt = Either(machine.doubt, AnyWithin(Both(doubtful, machine.MaskFor(vector_lanes)), machine.width));
}

void SpreadDoubt(Machine& machine, const Index& lanes, Data& data) {
  if (lanes.Is(0)) return;
  data.SpreadTo(std::max(data.size(), lanes.size()));
  for (int i = 0; i < data.size(); ++i) {
    if (lanes.At(i, data.size()) == 0) continue;
    Cell cell = data.Get(i);
    machine.domain->Doubt(cell);
    data.Set(i, cell);
  }
}

void Apply(Machine& machine, const Operation& op, const ir::ExprNode& source, Data& a, Data* b, Data* c) {
  const int size = std::max({a.size(), b ? b->size() : 1, c ? c->size() : 1});
  a.SpreadTo(size);
  if (b) b->SpreadTo(size);
  if (c) c->SpreadTo(size);
  if (!machine.domain->Apply(op, a, b, c)) return;
  const Index faults = LanesWhere(machine, a, [](const Cell& cell) { return cell[0] == kFaulted; });
  const Index right = b ? FromWords(b->plane(), size) : Index{};
  const Index outer_doubt = machine.doubt;
  NoteDoubt(machine, a, source.type.lanes);
  machine.RaiseIfRunning(faults, source.type.lanes, op, source, &right);
  machine.doubt = outer_doubt;
  std::replace(a.plane(), a.plane() + size, kFaulted, Word{0});
}

}  // namespace tircheck::interpreter
