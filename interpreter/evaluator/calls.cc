// Calls, to functions of the module and to those outside it, and the passing of arguments.
#include <fmt/core.h>

#include <algorithm>

#include "interpreter/evaluator/abi.h"
#include "interpreter/evaluator/arguments.h"
#include "interpreter/precision.h"
#include "ir/error.h"

namespace tircheck::interpreter {
namespace {

using ir::Builtin;
using ir::Type;

constexpr int kMaxCallDepth = 200;

struct ScalarParameter : DataNode {
  void Evaluate(Machine& machine, Data& out) override { out.Assign(value, machine.planes); }
  Cell value = {};
};

/// Sets the variables that a buffer parameter's layout defines. A null entry is not such a variable.
void BindLayout(Machine& machine, const ir::BufferNode& buffer, const std::vector<IndexNode*>& vars,
                const std::optional<Tensor>& tensor) {
  const size_t rank = buffer.shape.size();
  if (!tensor || tensor->shape.size() != rank) {
    if (std::any_of(vars.begin(), vars.end() - 1, [](const IndexNode* var) { return var != nullptr; })) {
      machine.Raise(FaultKind::kIllFormed, fmt::format("the argument for {} does not give its shape", buffer.name));
    }
    if (vars.back()) vars.back()->value.Set(tensor ? tensor->elem_offset : 0);
    return;
  }
  std::vector<int64_t> values = tensor->shape;
  if (!buffer.strides.empty()) {
    for (const int64_t stride : Argument{.shape = tensor->shape, .strides = tensor->strides}.Strides())
      values.push_back(stride);
  }
  values.push_back(tensor->elem_offset);
  for (size_t i = 0; i < vars.size(); ++i) {
    if (vars[i]) vars[i]->value.Set(values[i]);
  }
}

/// Takes the extents of the launch off the end of a kernel's arguments.
Launch TakeLaunch(Machine& machine, const ir::Function& kernel, std::vector<Actual>& arguments) {
  const std::vector<std::string> params = ir::LaunchParams(kernel);
  if (arguments.size() != kernel.params.size() + params.size()) {
    machine.Raise(FaultKind::kIllFormed, fmt::format("the launch of {} takes {} arguments, not {}", kernel.name,
                                                     kernel.params.size() + params.size(), arguments.size()));
  }
  Launch launch{.dynamic_bytes = 0};
  for (size_t i = 0; i < params.size(); ++i) {
    const Cell value = ConvertActual(machine, Type::Int(64), arguments[kernel.params.size() + i]).value;
    if (IsPoison(value[0])) machine.Raise(FaultKind::kUninitialized, "passes an uninitialised value for " + params[i]);
    machine.outcome.is_doubtful |= machine.domain->IsDoubtful(value);
    if (params[i] == "tirx.use_dyn_shared_memory") {
      launch.dynamic_bytes = std::max<Word>(machine.ValueOf(value[0], "a launch"), 0);
    } else if (const auto axis = ir::AxisOf(params[i])) {
      launch.extents[*axis] = machine.ValueOf(value[0], "a launch");
    }
  }
  arguments.resize(kernel.params.size());
  return launch;
}

KernelLaunch Describe(Machine& machine, const ir::Function& kernel, const Launch& launch,
                      const std::vector<Actual>& arguments) {
  KernelLaunch described{kernel.global_symbol(), launch.extents, *launch.dynamic_bytes};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const ir::Param& param = kernel.params[i];
    const Type type = param.var ? param.var->type : Type::Handle();
    const Word value = ConvertActual(machine, type, arguments[i]).value[0];
    if (IsPoison(value)) machine.Raise(FaultKind::kUninitialized, "passes an uninitialised value for " + param.name());
    const Allocation* memory = type.is_handle() ? machine.memory.Find(value) : nullptr;
    if (type.is_handle() && (!memory || (memory->kind != Allocation::Kind::kParameter && memory->was_written)))
      throw Unsupported("a launch whose " + param.name() + " is not the device's memory");
    described.arguments.push_back(
        memory ? KernelArgument{type, Memory::OffsetOf(value), memory->serial, memory->bytes(), param.name()}
               : KernelArgument{type, value});
  }
  return described;
}

}  // namespace

void Compiler::CompileParameters(const ir::Function& function, std::vector<StmtNode*>& setup) {
  routine_.parameters.resize(function.params.size());
  for (size_t i = 0; i < function.params.size(); ++i) {
    const ir::Var& var = function.params[i].var;
    if (!var) continue;
    if (!var->type.is_scalar() || var->type.is_void()) throw Unsupported("a parameter of type " + ToString(var->type));
    auto* real = var->type.is_float() ? New<ScalarParameter>() : nullptr;
    auto* whole = real ? nullptr : New<IndexNode>();
    bindings_.Define(var.get(), {.value = {whole, real}, .origin = {whole}});
    routine_.parameters[i] = [real, whole, var](Machine& machine, const Actual& actual) {
      const Cell value = ConvertActual(machine, var->type, actual).value;
      if (real) {
        real->value = value;
        return;
      }
      if (IsPoison(value[0]))
        machine.Raise(FaultKind::kUninitialized, "passes an uninitialised value for " + var->name);
      machine.outcome.is_doubtful |= machine.domain->IsDoubtful(value);
      whole->value.Set(machine.ValueOf(value[0], "an argument"));
    };
  }
  std::vector<IndexNode*> pointers(function.params.size());
  for (size_t i = 0; i < function.params.size(); ++i) {
    const ir::Buffer& buffer = function.params[i].buffer;
    if (!buffer) continue;
    std::vector<IndexNode*> vars;
    for (const ir::Expr& part : ir::LayoutOf(*buffer)) {
      vars.push_back(part->kind == ir::ExprKind::kVar && !bindings_.Find(part.get()) ? New<IndexNode>() : nullptr);
      if (vars.back()) bindings_.Define(part.get(), {{vars.back()}});
    }
    routine_.parameters[i] = [buffer, vars, pointer = pointers[i] = New<IndexNode>()](Machine& machine,
                                                                                      const Actual& actual) {
      const Word given = ConvertActual(machine, Type::Handle(), actual).value[0];
      const std::optional<Tensor> tensor = ReadTensor(machine, given);
      pointer->value.Set(tensor ? tensor->data : given);
      BindLayout(machine, *buffer, vars, tensor);
    };
  }
  for (size_t i = 0; i < function.params.size(); ++i) {
    if (pointers[i]) DefineView(function.params[i].buffer, pointers[i], {}, 0, setup);
  }
}

Compiler::Compiler(Program& program, const ir::Function& function, Routine& routine)
    : program_(program), routine_(routine), device_(ir::DeviceOf(function)) {
  if (!function.body) throw Unsupported(function.unsupported);
  std::vector<StmtNode*> setup;
  CompileParameters(function, setup);
  setup.push_back(function.is_kernel() ? CompileRegion(*function.body, function.body) : CompileBody(function.body));
  routine.body = Sequence(std::move(setup));
}

Operand Compiler::CompileCall(const ir::Expr& expr) {
  const ir::CallNode& call = *expr->As<ir::CallNode>();
  const std::vector<ir::Expr>& in = call.operands;
  RequireOrder();
  for (LoopPlan* plan : plans_) plan->has_unknown_stores = true;
  const ir::Function* callee = program_.module.FindCallee(call);
  const std::string& name = call.builtin == Builtin::kFunction ? call.callee : in[0]->As<ir::StringImmNode>()->value;
  if (threads_.kernel) throw Unsupported("a call to " + name + " from a thread");
  for (const ir::Expr& argument : in) {
    if (argument->type.is_handle())
      NoteUse(argument->kind == ir::ExprKind::kBuffer ? BindingOf(argument->As<ir::BufferRefNode>()->buffer).origin
                                                      : OriginOf(argument));
  }
  if (!callee && call.type.is_handle())
    throw Unsupported("the external function " + name + ", which returns a pointer");
  const bool is_lowered = call.builtin == Builtin::kCallPackedLowered || call.builtin == Builtin::kCallCPackedLowered;
  IndexNode* stack = is_lowered ? CompileIndex(in[1]) : nullptr;
  std::vector<ArgumentNode> nodes;
  for (size_t i = call.builtin == Builtin::kFunction ? 0 : 1; i < in.size() && !is_lowered; ++i) {
    ArgumentNode& node = nodes.emplace_back(ArgumentNode{in[i]->type, CompileData(in[i])});
    if (const ir::CallNode* access = ir::AsCall(in[i], Builtin::kAccessPtr)) {
      const Type type = access->operands[0]->type;
      const int64_t mode = *ir::AsInt(access->operands[4]);
      node.extent = CompileIndex(access->operands[3]);
      node.declared = {type.element(), int64_t{type.lanes} * type.element_bytes(), (mode & 1) != 0, (mode & 2) != 0};
    }
    node.source = in[i];
    if (const ir::Buffer buffer = ir::PointedBuffer(in[i]); buffer && BindingOf(buffer).extents)
      node.view = BindingOf(buffer);
  }
  const Operand result{
      .data = NewData([&call, &name, callee, stack, nodes](Machine& machine, Data& out) {
        if (machine.width > 1) machine.GiveUpLanes("a call to " + name + " from a thread");
        std::vector<ExternalArgument> arguments = EvaluateArguments(machine, nodes);
        for (int64_t i = stack ? *ir::AsInt(call.operands[2]) : 0; stack && i < *ir::AsInt(call.operands[3]); ++i) {
          arguments.push_back({Unpack(machine, stack->Get(machine).base, i)});
        }
        if (!callee) return out.Assign(CallExternal(machine, name, arguments, call.type.element()), machine.planes);
        std::vector<Actual> actuals;
        for (const ExternalArgument& argument : arguments) actuals.push_back(argument.actual);
        // MakePackedAPI ends the arguments of a cpacked call with a null handle.
        const bool is_cpacked = call.builtin == Builtin::kCallCPacked || call.builtin == Builtin::kCallCPackedLowered;
        if (is_cpacked && !actuals.empty() && actuals.back().value[0] == 0 &&
            (actuals.back().type.is_handle() || actuals.back().type.is_void()))
          actuals.pop_back();
        if (callee->is_kernel() && call.builtin >= Builtin::kCallPacked && call.builtin != Builtin::kFunction)
          machine.ordered_launch = TakeLaunch(machine, *callee, actuals);
        if (machine.options.launches && machine.ordered_launch) {
          machine.options.launches->push_back(Describe(machine, *callee, *machine.ordered_launch, actuals));
          machine.ordered_launch.reset();
          return out.Assign({0}, machine.planes);
        }
        machine.CommitToDoubt();
        const Actual returned = machine.program.Call(machine, *callee, std::move(actuals));
        out.Assign(ConvertActual(machine, call.type.element(), returned).value, machine.planes);
      })};
  return call.type.is_handle() ? Operand{AsIndex(result, 1, "an address")} : result;
}

Operand Compiler::CompileUninterpreted(const ir::Expr& expr) {
  const std::string& name = expr->operands[0]->As<ir::StringImmNode>()->value;
  std::vector<DataNode*> nodes;
  for (size_t i = 1; i < expr->operands.size(); ++i) {
    const Type type = expr->operands[i]->type;
    // What such a function reads through a pointer is traced like any other call.
    if (type.is_handle() || expr->type.is_handle() || (!type.is_scalar() && type.lanes != expr->type.lanes))
      return CompileCall(expr);
  }
  std::string signature = ToString(expr->type.element());
  for (size_t i = 1; i < expr->operands.size(); ++i) {
    nodes.push_back(CompileData(expr->operands[i]));
    signature += ToString(expr->operands[i]->type.element());
  }
  return {.data = NewData([nodes, types = std::hash<std::string>()(signature), type = expr->type.element(),
                           seed = std::hash<std::string>()(name), &name](Machine& machine, Data& out) {
            machine.outcome.uninterpreted.insert(name);
            // A symbol does not say of which type it is.
            out.Assign({static_cast<Word>(Mix(seed + (machine.symbolic ? types : 0), machine.inputs->seed))},
                       machine.planes);
            const Machine::Temporary argument(machine);
            for (DataNode* node : nodes) {
              node->Evaluate(machine, *argument);
              out.SpreadTo(std::max(out.size(), argument->size()));
              for (int i = 0; i < out.size(); ++i) {
                const Cell given = argument->At(i, out.size());
                Cell cell = out.Get(i);
                // The two zeros count as one.
                if (!IsPoison(cell[0]))
                  cell[0] =
                      IsPoison(given[0])
                          ? given[0]
                          : static_cast<Word>(Mix(cell[0], given[0] == INT64_MIN && !machine.symbolic ? 0 : given[0]));
                if (machine.domain->IsDoubtful(given)) machine.domain->Doubt(cell);
                if (machine.symbolic) cell[1] |= given[1] & kPrecisions;
                out.Set(i, cell);
              }
            }
            std::transform(out.plane(), out.plane() + out.size(), out.plane(),
                           [&](Word hash) { return IsPoison(hash) ? hash : Arbitrary(machine, type, hash); });
          })};
}

Routine& Program::RoutineOf(const ir::Function& function, int depth) {
  std::vector<std::unique_ptr<Routine>>& routines = routines_[&function];
  if (std::ssize(routines) <= depth) routines.resize(depth + 1);
  if (!routines[depth]) {
    auto routine = std::make_unique<Routine>();
    const Compiler compiler(*this, function, *routine);
    routine->plan.Update(max_lanes_);
    routines[depth] = std::move(routine);
  }
  return *routines[depth];
}

void Program::Plan(int max_lanes) {
  max_lanes_ = max_lanes;
  for (const auto& [function, routines] : routines_) {
    for (const auto& routine : routines) {
      if (routine) routine->plan.Update(max_lanes);
    }
  }
}

Actual Program::Invoke(Machine& machine, const ir::Function& function, const std::vector<Actual>& arguments) {
  if (machine.call_depth == kMaxCallDepth)
    throw LimitReached(fmt::format("its calls nest deeper than the limit of {}", kMaxCallDepth));
  Routine& routine = RoutineOf(function, machine.call_depth);
  if (arguments.size() != routine.parameters.size()) {
    machine.Raise(FaultKind::kIllFormed, fmt::format("{} takes {} arguments, not {}", function.name,
                                                     routine.parameters.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) routine.parameters[i](machine, arguments[i]);
  const ir::StmtNode* caller = machine.stmt;
  routine.result = {};
  machine.outcome.steps += 100;
  machine.CheckLimits();
  ++machine.call_depth;
  routine.body->Execute(machine);
  --machine.call_depth;
  machine.continued = machine.broken = machine.returned = {};
  machine.BeginStatement(caller, 0);
  return routine.result;
}

Actual Program::Call(Machine& machine, const ir::Function& function, std::vector<Actual> arguments) {
  if (!function.is_packed()) return Invoke(machine, function, arguments);
  const size_t scope = machine.memory.OpenScope();
  const Word values = Pack(machine, arguments);
  const int64_t count = std::ssize(arguments);
  arguments = {{Type::Handle(), {0}},
               {Type::Handle(), {values}},
               {Type::Int(32), {count}},
               {Type::Handle(), {values + count * kStructBytes}}};
  if (Invoke(machine, function, arguments).value[0] != 0)
    machine.RaiseError(function.name + " returns an error status");
  const Actual result = Unpack(machine, values, count);
  machine.memory.CloseScope(scope);
  return result;
}

}  // namespace tircheck::interpreter
