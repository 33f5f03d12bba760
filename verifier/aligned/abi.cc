// The packed ABI. Descriptors have the interpreter's layout, a cell for each field, and only constant positions.
#include "interpreter/evaluator/abi.h"

#include "verifier/aligned/side.h"

namespace tircheck::verifier::aligned {
namespace {

using enum ir::StructField;
using interpreter::kStructBytes;
using interpreter::kStructCells;
using interpreter::Tag;
using ir::Builtin;
using ir::Type;

constexpr const char* kUnknownStruct = "the contents of a struct are not known";
constexpr Type kInt64 = Type::Int(64);
constexpr Type kFloat64 = Type::Float(64);

int64_t CellOf(int64_t row, ir::StructField field) { return row * kStructCells + static_cast<int64_t>(field); }

}  // namespace

Value Side::NewCells(const std::vector<Value>& values) {
  Memory& memory =
      common_.storage.Add({.kind = Memory::Kind::kDescriptor, .bytes = std::ssize(values) * 8, .is_callers = true});
  for (int64_t i = 0; i < std::ssize(values); ++i) memory.cells[i] = {values[i]};
  return {.memory = &memory};
}

Value Side::Describe(const Tensor& tensor, int64_t device_type) {
  const auto array = [&](const std::vector<Polynomial>& numbers) {
    std::vector<Value> values;
    for (const Polynomial& number : numbers) values.push_back({number});
    return NewCells(values);
  };
  Value pointer = NewCells(std::vector<Value>(kStructCells));
  pointer.memory->cells.clear();
  const auto set = [&](ir::StructField field, Value value) {
    pointer.memory->cells[CellOf(0, field)] = {std::move(value)};
  };
  set(kData, {.memory = tensor.memory});
  set(kShape, array(tensor.shape));
  set(kStrides, tensor.strides.empty() ? Value{} : array(tensor.strides));
  set(kRank, {std::ssize(tensor.shape)});
  set(kTypeCode, {static_cast<int64_t>(tensor.type.code)});
  set(kTypeBits, {tensor.type.bits});
  set(kTypeLanes, {tensor.type.lanes});
  set(kByteOffset, {tensor.elem_offset * (int64_t{tensor.type.lanes} * tensor.type.element_bytes())});
  set(kDeviceId, {0});
  set(kDeviceType, {device_type});
  tensors_.emplace(pointer.memory, tensor);
  return pointer;
}

Actual Side::Widen(const Actual& actual) {
  if (actual.type.is_handle()) return actual;
  const Type wide = actual.type.is_float() ? kFloat64 : kInt64;
  return {wide, Cast(wide, actual.type, actual.value)};
}

Value Side::Pack(const std::vector<Actual>& arguments) {
  Value values = NewCells(std::vector<Value>((arguments.size() + 1) * kStructCells));
  values.memory->cells.clear();
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    const Type type = arguments[i].type;
    const Value payload = Widen(arguments[i]).value;
    const Tag tag = type.is_bool()                      ? Tag::kBoolTag
                    : type.is_integer()                 ? Tag::kIntTag
                    : type.is_float()                   ? Tag::kFloatTag
                    : tensors_.contains(payload.memory) ? Tag::kTensorTag
                                                        : Tag::kPointerTag;
    values.memory->cells[CellOf(i, kTypeIndex)] = {{tag}};
    values.memory->cells[CellOf(i, kPayload)] = {type.is_float() ? Reinterpret(kInt64, kFloat64, payload) : payload};
  }
  return values;
}

Actual Side::Unpack(const Value& values, int64_t position) {
  const int64_t tag = GetCell(values, CellOf(position, kTypeIndex)).number.AsConstant().value_or(-1);
  const Value payload = GetCell(values, CellOf(position, kPayload));
  if (tag == Tag::kNoneTag) return {Type::Handle(), {}};
  if (tag == Tag::kPointerTag || tag == Tag::kTensorTag || tag == Tag::kStringTag) return {Type::Handle(), payload};
  if (payload.memory || tag < Tag::kIntTag || tag > Tag::kFloatTag) ledger_.Fail(kUnknownStruct);
  return tag == Tag::kFloatTag ? Actual{kFloat64, Reinterpret(kFloat64, kInt64, payload)} : Actual{kInt64, payload};
}

std::pair<Memory*, int64_t> Side::CellAt(const Value& pointer, const Polynomial& cell) {
  Memory* memory = pointer.memory;
  const int64_t byte = (pointer.number + cell * 8).AsConstant().value_or(-1);
  if (!memory || memory->kind != Memory::Kind::kDescriptor || !memory->is_alive || byte < 0 || byte % 8 != 0 ||
      byte >= memory->bytes->constant())
    ledger_.Fail(kUnknownStruct);
  return {memory, byte / 8};
}

Value Side::GetCell(const Value& pointer, const Polynomial& cell) {
  const auto [memory, position] = CellAt(pointer, cell);
  const auto found = memory->cells.find(position);
  if (found == memory->cells.end() || (!memory->is_callers && found->second.stretch != stretch_))
    ledger_.Fail(kUnknownStruct);
  return found->second.value;
}

Value Side::EvaluateAbi(const ir::Expr& expr) {
  const std::vector<ir::Expr>& in = expr->operands;
  const Builtin builtin = expr->As<ir::CallNode>()->builtin;
  if (builtin != Builtin::kStructGet && (guard_.lazy != 1 || context().reading || context().lanes != 0))
    ledger_.Fail("memory is managed in a kernel or under a condition");
  if (builtin == Builtin::kAllocWorkspace) {
    Memory& memory = NewScratch(nullptr);
    memory.bytes = Index(in[2]);
    return {.memory = &memory};
  }
  if (builtin == Builtin::kFreeWorkspace) {
    const Value pointer = Evaluate(in[2]);
    Memory* memory = pointer.memory;
    if (!memory || memory->kind != Memory::Kind::kScratch || memory->buffer || pointer.number != 0 ||
        memory->nesting != nesting_ || !std::exchange(memory->is_alive, false))
      ledger_.Fail("a workspace is freed elsewhere");
    return {};
  }
  if (builtin == Builtin::kStackAlloca) {
    const int64_t unit = in[0]->As<ir::StringImmNode>()->value == "shape" ? 8 : kStructBytes;
    Memory& memory = common_.storage.Add({.kind = Memory::Kind::kDescriptor, .bytes = Index(in[1]) * unit});
    frames_.back()->allocations.push_back(&memory);
    return {.memory = &memory};
  }
  const int64_t field = builtin > Builtin::kStructSet ? -1 : *ir::AsInt(in[2]);
  const bool is_element = field == static_cast<int64_t>(kArrayElement);
  if (field <= 0 || (field >= kStructCells && !is_element)) ledger_.Fail(kUnknownStruct);
  const Value pointer = Evaluate(in[0]);
  const Polynomial cell = is_element ? Index(in[1]) : Index(in[1]) * kStructCells + field;
  if (builtin == Builtin::kStructSet) {
    const auto [memory, position] = CellAt(pointer, cell);
    const Actual wide = Widen({in[3]->type, Evaluate(in[3])});
    // Iterations that run side by side would race on it.
    if (memory->is_callers || common_.storage.is_concurrent()) ledger_.Fail(kUnknownStruct);
    memory->cells[position] = {wide.type.is_float() ? Reinterpret(kInt64, kFloat64, wide.value) : wide.value, stretch_};
    return {};
  }
  Value value = GetCell(pointer, cell);
  if (!value.taint.empty() || (expr->type.is_handle() ? !value.memory && value.number != 0 : value.memory != nullptr))
    ledger_.Fail(kUnknownStruct);
  if (expr->type.is_handle()) return value;
  return expr->type.is_float() ? Cast(expr->type, kFloat64, Reinterpret(kFloat64, kInt64, value))
                               : Cast(expr->type, kInt64, value);
}

}  // namespace tircheck::verifier::aligned
