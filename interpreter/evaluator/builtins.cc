// The registry of builtins' meanings: each is unfolded, is a lane-wise operation, or has a case here.
#include "interpreter/evaluator/compiler.h"
#include "interpreter/unfold.h"
#include "ir/error.h"

namespace tircheck::interpreter {

Operand Compiler::CompileThreadBuiltin(const ir::Expr& expr) {
  using enum ir::Builtin;
  const ir::CallNode& call = *expr->As<ir::CallNode>();
  if (ir::IsShuffle(call.builtin)) return CompileWarpShuffle(call);
  if (call.builtin == kActiveMask || call.builtin == kCudaActiveMask) return CompileActiveMask(call);
  const Scope scope(bindings_);
  StmtNode* action = ir::IsBarrier(call.builtin)      ? CompileBarrier(call)
                     : ir::IsFragmentOp(call.builtin) ? CompileFragmentOp(call)
                     : call.builtin == kAllreduce     ? CompileAllreduce(call)
                     : call.builtin == kAsyncCopy     ? CompileAsyncCopy(call)
                     : call.builtin < kLdg32          ? CompileAsyncControl(call)
                     : call.builtin == kLdg32         ? CompileGuardedLoad(call)
                                                      : CompilePtx(call);
  return {NewIndex([action](Machine& machine, Index& /*nothing*/) { action->Execute(machine); })};
}

Operand Compiler::CompileBuiltin(const ir::Expr& expr) {
  using enum ir::Builtin;
  const ir::CallNode& call = *expr->As<ir::CallNode>();
  const std::vector<ir::Expr>& in = call.operands;
  if (program_.module.FindCallee(call)) return CompileCall(expr);
  if (const auto atomic = ir::AtomicOf(call)) return CompileAtomic(call, *atomic);
  if (call.builtin >= kAsyncCopy && call.builtin <= kWebGpuShuffleDown) return CompileThreadBuiltin(expr);
  if (ir::Expr definition = Unfold(expr)) return Compile(Keep(std::move(definition)));
  const auto move = [&](size_t pointer, size_t distance, Word unit) -> Operand {
    return {NewIndex([from = CompileIndex(in[pointer]), by = CompileIndex(in[distance]), unit](Machine& machine,
                                                                                               Index& value) {
      value =
          MovePointer(machine, from->Get(machine), Calculate(machine, ir::ExprKind::kMul, by->Get(machine), {unit}));
    })};
  };
  switch (call.builtin) {
    case kIfThenElse:
      return CompileChoice(expr);
    case ir::Builtin::kUndef:
      return {.data = NewData([](Machine& machine, Data& out) { out.Assign({interpreter::kUndef}, machine.planes); })};
    case kAssume:
      // An assumption about undef, such as TVM writes for padding, promises nothing.
      return {NewIndex([holds = CompileData(in[0]), lanes = in[0]->type.lanes](Machine& machine, Index& value) {
        const Machine::Temporary test(machine);
        holds->Evaluate(machine, *test);
        NoteDoubt(machine, *test, lanes);
        const Index broken = Both(machine.MaskFor(lanes), LanesWhere(machine, *test, [&](const Cell& cell) {
                                    return machine.ValueOf(cell[0], "an assumption") == 0;
                                  }));
        if (!broken.Is(0)) machine.Raise(FaultKind::kAssertion, "an assumption does not hold", Lane::FirstOf(broken));
        value.Set(1);
      })};
    case kThrowLastError:
      return {NewIndex([](Machine& machine, Index& /*value*/) {
        machine.RaiseError("it raises an error", Lane::FirstOf(machine.mask));
      })};
    case kReinterpret:
      if (!expr->type.is_handle() && !in[0]->type.is_handle()) break;
      if (expr->type.is_float() || in[0]->type.is_float())
        throw Unsupported("reinterpret between a pointer and a float");
      if (expr->type.is_handle()) return {CompileIndex(in[0])};
      return {NewIndex([pointer = CompileIndex(in[0])](Machine& machine, Index& value) {
        value = pointer->Get(machine);
        machine.outcome.exposed_address = true;
      })};
    case kAccessPtr:
      return move(1, 2, Word{in[0]->type.lanes} * in[0]->type.element_bytes());
    case kHandleAddByteOffset:
    case kPtrByteOffset:
      return move(0, 1, 1);
    case kAllocWorkspace:
      return {NewIndex([bytes = CompileIndex(in[2])](Machine& machine, Index& value) {
        // A negative extent gives an empty workspace, as it gives an empty buffer.
        const Word size = std::max<Word>(Uniform(machine, bytes->Get(machine), "the size of a workspace"), 0);
        value.Set(NewScratch(machine, Allocation::Kind::kWorkspace, "a workspace", ir::Type::UInt(8), size));
      })};
    case kFreeWorkspace:
      return {NewIndex([pointer = CompileIndex(in[2]), depth = plans_.size(), origin = OriginOf(in[2])](
                           Machine& machine, Index& value) {
        if (origin.depth < depth && !machine.speculations.empty()) machine.GiveUpLanes("");
        const Word workspace = Uniform(machine, pointer->Get(machine), "a workspace");
        const Allocation* allocation = machine.memory.Find(workspace);
        if (!allocation || allocation->kind != Allocation::Kind::kWorkspace || Memory::OffsetOf(workspace) != 0) {
          machine.Raise(FaultKind::kOutOfBounds, "frees something that is not a live workspace");
        }
        machine.reads.clear();
        machine.memory.Take(workspace);
        value.Set(0);
      })};
    case kStructGet:
    case kStructSet:
    case kStackAlloca:
    case kStackMakeShape:
    case kStackMakeArray:
      return CompileAbi(expr);
    case kCallPureExtern:
      return CompileUninterpreted(expr);
    case kCallExtern:
    case kCallPacked:
    case kCallCPacked:
    case kCallPackedLowered:
    case kCallCPackedLowered:
    case kCallKernel:
      return CompileCall(expr);
    case kNextafter:
      if (expr->type.bits < 32) throw Unsupported("nextafter on " + ToString(expr->type));
      break;
    default:
      break;
  }
  return CompileOperation(Operation::Call(call.builtin, expr->type, in[0]->type), expr);
}

}  // namespace tircheck::interpreter
