#include "interpreter/interpreter.h"

#include "interpreter/evaluator/abi.h"
#include "interpreter/punning.h"
#include "ir/signature.h"

namespace tircheck::interpreter {

struct Interpreter::State {
  State(const ir::Module& module, const ir::Function& entry, Reading reading)
      : function(entry), device_type(ir::SignatureOf(entry).device_type), program(module, reading), machine(program) {}

  Actual Pass(const Argument& argument) {
    if (argument.kind == Argument::Kind::kScalar) return {argument.type, {argument.value}};
    const Word data = machine.storages[argument.storage] + argument.first_cell * argument.type.element_bytes();
    if (argument.kind == Argument::Kind::kPointer) return {ir::Type::Handle(), {data}};
    return {ir::Type::Handle(),
            {NewTensor(machine,
                       {data, argument.type, argument.shape, argument.strides, argument.elem_offset, device_type})}};
  }

  void Attempt(const Inputs& inputs) {
    for (const Storage& storage : inputs.storages) {
      if (storage.cells > Memory::kMaxBytes / storage.type.element_bytes())
        throw LimitReached(storage.name + " is larger than the limit of 4 TiB");
      machine.storages.push_back(machine.memory.Add(std::make_unique<Allocation>(storage, machine.planes)));
    }
    std::vector<Actual> arguments;
    for (const Argument& argument : inputs.arguments) arguments.push_back(Pass(argument));
    const Actual result = Widen(machine, program.Call(machine, function, std::move(arguments)));
    machine.outcome.return_type = result.type;
    machine.outcome.returned = result.value;
    machine.outcome.exposed_address |= result.type.is_handle();
  }

  const ir::Function& function;
  int64_t device_type;
  Program program;
  Machine machine;
};

Interpreter::Interpreter(const ir::Module& module, const ir::Function& function, Reading reading)
    : state_(std::make_unique<State>(module, function, reading)) {
  state_->program.RoutineOf(function, 0);
}

Interpreter::~Interpreter() = default;

Outcome Interpreter::Run(const Inputs& inputs, Domain& domain, const RunOptions& options) {
  Machine& machine = state_->machine;
  machine.peeled_chunks.clear();
  for (bool is_done = false; !is_done;) {
    state_->program.Plan(options.max_lanes);
    machine.Start(inputs, domain, options);
    if (options.launches) options.launches->clear();
    if (options.listener) options.listener->Restart();
    try {
      state_->Attempt(inputs);
      is_done = true;
    } catch (const Replan&) {
      machine.peeled_chunks.clear();
    } catch (Fault& fault) {
      machine.outcome.fault = std::move(fault);
      if (machine.speculated_chunk != 0) {
        machine.peeled_chunks.insert(machine.speculated_chunk);
      } else {
        // A race may have come before the fault.
        is_done = machine.ConfirmSpeculations();
        machine.peeled_chunks.clear();
      }
    }
  }
  for (const Word pointer : machine.storages) {
    const auto& storage = machine.outcome.storages.emplace_back(machine.memory.Take(pointer));
    if (storage->punning) storage->punning->Flush(domain);
  }
  machine.memory.Clear();
  return std::move(machine.outcome);
}

}  // namespace tircheck::interpreter
