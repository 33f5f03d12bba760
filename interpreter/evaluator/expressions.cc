// Variables, literals, lane-wise operations and vectors.
#include <fmt/core.h>

#include <algorithm>

#include "interpreter/evaluator/compiler.h"
#include "interpreter/integer_ops.h"
#include "ir/error.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;

class IndexOperation : public ComputedIndex {
 public:
  IndexOperation(const Operation& op, const ir::ExprNode& source, IndexNode* a, IndexNode* b)
      : op_(op), source_(source), a_(a), b_(b) {}

 protected:
  void Compute(Machine& machine) override {
    const Index& a = a_->Get(machine);
    const Index& b = b_->Get(machine);
    Word word = a.base;
    if (!a.pattern && !b.pattern && !op_.kernel(op_, &word, &b.base, nullptr, 1)) return value.Set(word);
    OnLanes(machine, a, b);
  }

  void OnLanes(Machine& machine, const Index& a, const Index& b) {
    const Index faults = ApplyToLanes(op_, a, b, value);
    if (!faults.Is(0)) machine.RaiseIfRunning(faults, source_.type.lanes, op_, source_, &b);
  }

  Operation op_;
  const ir::ExprNode& source_;
  IndexNode* a_;
  IndexNode* b_;
};

/// The same, with the commonest cases in line.
template <ir::ExprKind kKind>
class IndexBinary final : public IndexOperation {
 public:
  using IndexOperation::IndexOperation;

 private:
  void Compute(Machine& machine) override {
    const Index& a = a_->Get(machine);
    const Index& b = b_->Get(machine);
    Word least = 0;
    if (!a.pattern && !b.pattern) {
      if (IntegerOp<kKind>(op_.operand, a.base, b.base, least)) return value.Set(least);
    } else if (Word greatest = 0; kKind == kAdd && !(a.pattern && b.pattern) && op_.operand.traps() &&
                                  IntegerOp<kAdd>(op_.operand, a.base, b.base, least) &&
                                  IntegerOp<kAdd>(op_.operand, a.greatest(), b.greatest(), greatest)) {
      value.base = least;
      value.pattern = a.pattern ? a.pattern : b.pattern;
      return;
    }
    OnLanes(machine, a, b);
  }
};

/// A variable that holds data or a vector. A vector's lanes lie innermost, so it must be laid out anew for use inside
/// a loop that has split the lanes since.
struct Register : Node {
  Data data;
  Index index;
  int width = 1;
};

struct Kept : Node {
  explicit Kept(ir::Expr kept) : expr(std::move(kept)) {}
  ir::Expr expr;
};

void ReadRegister(const Machine& machine, const Register& held, int lanes, Data& out) {
  if (held.width == machine.width || held.data.size() <= held.width) return out.Assign(held.data);
  out.Reset(machine.width * lanes, machine.planes);
  for (int i = 0; i < out.size(); ++i)
    out.Set(i, held.data.Get(i / lanes / (machine.width / held.width) * lanes + i % lanes));
}

}  // namespace

const ir::Expr& Compiler::Keep(ir::Expr expr) { return New<Kept>(std::move(expr))->expr; }

IndexNode* Compiler::Constant(Word value) {
  IndexNode*& node = constants_[value];
  return node ? node : node = New<IndexNode>(value);
}

DataNode* Compiler::AsData(Operand operand) {
  if (operand.data) return operand.data;
  return NewData([index = operand.index](Machine& machine, Data& out) { Lift(machine, index->Get(machine), out); });
}

IndexNode* Compiler::AsIndex(Operand operand, int vector_lanes, const char* use) {
  if (operand.index) return operand.index;
  return NewIndex([data = operand.data, vector_lanes, use](Machine& machine, Index& value) {
    const Machine::Temporary values(machine);
    data->Evaluate(machine, *values);
    NoteDoubt(machine, *values, vector_lanes);
    if (values->may_be_poison) {
      const Index lanes = Both(machine.MaskFor(vector_lanes),
                               LanesWhere(machine, *values, [](const Cell& cell) { return IsPoison(cell[0]); }));
      if (!lanes.Is(0) && machine.outcome.is_partial) throw LimitReached("it cannot be sampled");
      if (!lanes.Is(0))
        machine.Raise(FaultKind::kUninitialized, fmt::format("uses an uninitialised value in {}", use),
                      Lane::FirstOf(lanes));
      std::replace_if(values->plane(), values->plane() + values->size(), IsPoison, 0);
    }
    if (machine.symbolic) {
      const Index lanes = LanesWhere(machine, *values, [](const Cell& cell) { return IsSymbol(cell[0]); });
      if (!Both(machine.MaskFor(vector_lanes), lanes).Is(0)) throw NeedsValue(use);
      std::replace_if(values->plane(), values->plane() + values->size(), IsSymbol, 0);
    }
    value = FromWords(values->plane(), values->size());
  });
}

IndexNode* Compiler::CompileIndex(const ir::Expr& expr, const char* use) {
  return AsIndex(Compile(expr), expr->type.lanes, use);
}

IndexNode* Compiler::CompileCondition(const ir::Expr& expr) {
  return CompileIndex(expr->type.is_bool() ? expr : Keep(ir::Cast(ir::Type::Bool().WithLanes(expr->type.lanes), expr)),
                      "a condition");
}

Operand Compiler::CompileOperation(const Operation& op, const ir::Expr& expr, size_t first) {
  std::array<Operand, 3> in{};
  const size_t count = expr->operands.size() - first;
  bool is_index = !op.result.is_float();
  for (size_t i = 0; i < count; ++i) {
    in[i] = Compile(expr->operands[first + i]);
    is_index = is_index && in[i].index;
  }
  if (is_index && !ir::IsBinary(op.kind)) return {New<IndexOperation>(op, *expr, in[0].index, Constant(0))};
  if (is_index) {
    return {WithBinaryKind(op.kind, [&](auto kind) -> IndexNode* {
      return New<IndexBinary<decltype(kind)::value>>(op, *expr, in[0].index, in[1].index);
    })};
  }
  DataNode* a = AsData(in[0]);
  DataNode* b = count > 1 ? AsData(in[1]) : nullptr;
  DataNode* c = count > 2 ? AsData(in[2]) : nullptr;
  return {.data = NewData([op, &source = *expr, a, b, c](Machine& machine, Data& out) {
            a->Evaluate(machine, out);
            if (!b) return Apply(machine, op, source, out);
            const Machine::Temporary second(machine);
            b->Evaluate(machine, *second);
            if (!c) return Apply(machine, op, source, out, &*second);
            const Machine::Temporary third(machine);
            c->Evaluate(machine, *third);
            Apply(machine, op, source, out, &*second, &*third);
          })};
}

StmtNode* Compiler::Define(const ir::Var& var, const ir::Expr& value) {
  Binding binding;
  binding.loops = Tracking([&] { binding.value = Compile(value); });
  const auto [index, data] = binding.value;
  const int lanes = var->type.lanes;
  std::vector<StmtNode*> setup;
  if (index && lanes == 1) {
    binding.value.index = Hold(index, setup);
  } else {
    auto* held = New<Register>();
    setup.push_back(NewStmt([held, index = index, data = data](Machine& machine) {
      held->width = machine.width;
      if (data) data->Evaluate(machine, held->data);
      if (index) held->index = index->Get(machine);
      return Flow::kNext;
    }));
    if (data)
      binding.value.data =
          NewData([held, lanes](Machine& machine, Data& out) { ReadRegister(machine, *held, lanes, out); });
    if (index)
      binding.value.index = NewIndex(
          [held, lanes](Machine& machine, Index& out) { out = Relay(held->index, lanes, held->width, machine.width); });
  }
  if (var->type.is_handle()) {
    binding.origin = OriginOf(value);
    if (!binding.origin.pointer) binding.origin = {binding.value.index, plans_.size(), binding.origin.is_fresh};
  }
  bindings_.Define(var.get(), binding);
  return setup.empty() ? nullptr : setup[0];
}

Operand Compiler::CompileVar(const ir::Expr& expr) {
  if (const Binding* binding = bindings_.Find(expr.get())) {
    used_loops_ |= binding->loops;
    return binding->value;
  }
  IndexNode* given = NewIndex([&name = expr->As<ir::VarNode>()->name](Machine& machine, Index& value) {
    for (const auto& [free_name, word] : machine.inputs->free_vars) {
      if (free_name == name) return value.Set(word);
    }
    throw Unsupported(fmt::format("the free variable {}, which has no value", name));
  });
  return expr->type.is_float() ? Operand{.data = AsData({given})} : Operand{given};
}

Operand Compiler::CompileRamp(const ir::Expr& expr) {
  const int lanes = expr->type.lanes;
  const ir::Type whole = ir::Type::Int(64).WithLanes(lanes);
  const ir::Var steps = ir::NewVar("lane", whole);
  const Scope scope(bindings_);
  bindings_.Define(steps.get(),
                   {{NewIndex([lanes](Machine& machine, Index& value) { value = Iota(machine.width, lanes); })}});
  const ir::Expr distance = ir::AsInt(expr->operands[1]) == 1 ? ir::Cast(expr->type, steps)
                                                              : ir::Binary(kMul, ir::Cast(expr->type, steps),
                                                                           ir::Broadcast(expr->operands[1], lanes));
  return Compile(Keep(ir::Binary(kAdd, ir::Broadcast(expr->operands[0], lanes), distance)));
}

Operand Compiler::CompileShuffle(const ir::Expr& expr) {
  std::vector<std::pair<DataNode*, int>> vectors;
  for (const ir::Expr& vector : expr->operands) vectors.emplace_back(CompileData(vector), vector->type.lanes);
  return {.data = NewData([vectors, &picks = expr->As<ir::ShuffleNode>()->picks](Machine& machine, Data& out) {
            const auto count = static_cast<int>(picks.size());
            const Machine::Temporary source(machine);
            out.Reset(machine.width * count, machine.planes);
            int first = 0;
            for (const auto& [vector, lanes] : vectors) {
              // Which of its lanes a running lane needs is not tracked, so all of them run.
              const Machine::Masked whole(machine, machine.MaskFor(1));
              vector->Evaluate(machine, *source);
              source->SpreadTo(machine.width * lanes);
              for (int k = 0; k < count; ++k) {
                if (picks[k] < first || picks[k] >= first + lanes) continue;
                for (int lane = 0; lane < machine.width; ++lane)
                  out.Set(lane * count + k, source->Get(lane * lanes + picks[k] - first));
              }
              first += lanes;
            }
          })};
}

Operand Compiler::CompileLet(const ir::Expr& expr) {
  const Scope scope(bindings_);
  StmtNode* bind = Define(ir::AsVar(expr->operands[0]), expr->operands[1]);
  const Operand body = Compile(expr->operands[2]);
  if (!bind) return body;
  if (body.index) {
    return {NewIndex([bind, body](Machine& machine, Index& value) {
      bind->Execute(machine);
      value = body.index->Get(machine);
    })};
  }
  return {.data = NewData([bind, body](Machine& machine, Data& out) {
            bind->Execute(machine);
            body.data->Evaluate(machine, out);
          })};
}

Operand Compiler::Compile(const ir::Expr& expr) {
  const std::vector<ir::Expr>& in = expr->operands;
  LoopPlan& plan = plans_.empty() ? routine_.plan : *plans_.back();
  plan.own_cost += expr->type.lanes;
  plan.vector_lanes = std::max<int>(plan.vector_lanes, expr->type.lanes);
  switch (expr->kind) {
    case kIntImm:
      return {Constant(Wrap(expr->type, expr->As<ir::IntImmNode>()->value))};
    case kFloatImm:
      return {.data = NewData(
                  [&literal = *expr->As<ir::FloatImmNode>(),
                   plain = FromNumber(expr->type, expr->As<ir::FloatImmNode>()->value)](Machine& machine, Data& out) {
                    machine.ValueOf(plain, "a constant that looks like a hash");
                    out.Assign(machine.planes == 1 ? Cell{plain} : machine.domain->Literal(literal.type, literal.value),
                               machine.planes);
                  })};
    case kStringImm:
      return {CompileString(expr->As<ir::StringImmNode>()->value)};
    case kVar:
      return CompileVar(expr);
    case kLoad:
      return {.data = NewData([location = CompileLocation(expr->As<ir::AccessNode>()->access, ir::AccessUse::kLoad)](
                                  Machine& machine, Data& out) { location->Load(machine, out); })};
    case kAddressOf:
      return {CompileAddress(expr->As<ir::AccessNode>()->access)};
    case kBufferData:
      return {BindingOf(expr->As<ir::BufferRefNode>()->buffer).view.pointer};
    case kBuffer:
      return {CompileTensor(expr->As<ir::BufferRefNode>()->buffer)};
    case kCall:
      return CompileBuiltin(expr);
    case kAnd:
    case kOr:
    case kSelect:
      return CompileChoice(expr);
    case kNot:
    case kBitwiseNot:
      return Compile(Keep(ir::Binary(kBitwiseXor, in[0], ir::Constant(expr->type, Wrap(expr->type, -1)))));
    case kCast:
      return expr->type == in[0]->type ? Compile(in[0])
                                       : CompileOperation(Operation::Cast(expr->type, in[0]->type), expr);
    case kBroadcast:
      return Compile(in[0]);
    case kRamp:
      return CompileRamp(expr);
    case kShuffle:
      return CompileShuffle(expr);
    case kLet:
      return CompileLet(expr);
    default:
      return CompileOperation(Operation::Binary(expr->kind, in[0]->type), expr);
  }
}

}  // namespace tircheck::interpreter
