#include "interpreter/evaluator/node.h"

#include <algorithm>

#include "interpreter/symbolic/symbolic_domain.h"

namespace tircheck::interpreter {
namespace {

void NoteRisks(Machine& machine, int vector_lanes) {
  const std::vector<uint64_t>& risks = machine.symbolic->risks();
  const Index running = machine.MaskFor(vector_lanes);
  const Data* guard = machine.guard;
  for (Lane lane{0, std::max({static_cast<int>(risks.size()), running.size(), guard ? guard->size() : 1})};
       lane.number < lane.width; ++lane.number) {
    const uint64_t risk = risks[lane.number * risks.size() / lane.width];
    if (risk != 0 && lane.Of(running) != 0)
      machine.outcome.risks.Add(risk, guard ? guard->At(lane.number, lane.width)[0] : Risks::kAlways);
  }
}

}  // namespace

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
  if (machine.symbolic && index.base <= kLastSymbol && index.greatest() >= kFirstSymbol)
    throw NeedsValue("a constant that looks like a hash");
  if (index.is_uniform()) return out.Assign({index.base}, machine.planes);
  out.Reset(index.size(), machine.planes);
  index.CopyTo(out.plane(), out.size());
  for (int k = 1; k < machine.planes; ++k) std::fill_n(out.plane(k), out.size(), 0);
}

void NoteDoubt(Machine& machine, const Data& data, int vector_lanes) {
  if (machine.planes == 1 || machine.symbolic) return;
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
  const bool faulted = machine.domain->Apply(op, a, b, c);
  if (machine.symbolic && !machine.symbolic->risks().empty()) NoteRisks(machine, source.type.lanes);
  if (!faulted) return;
  const Index faults = LanesWhere(machine, a, [](const Cell& cell) { return cell[0] == kFaulted; });
  const Index right = b ? FromWords(b->plane(), size) : Index{};
  const Index outer_doubt = machine.doubt;
  NoteDoubt(machine, a, source.type.lanes);
  machine.RaiseIfRunning(faults, source.type.lanes, op, source, &right);
  machine.doubt = outer_doubt;
  std::replace(a.plane(), a.plane() + size, kFaulted, Word{0});
}

}  // namespace tircheck::interpreter
