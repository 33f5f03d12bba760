#include "ir/expr.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "ir/limits.h"

namespace tircheck::ir {
namespace {

void Measure(ExprNode& node, const Expr& child) {
  node.depth = std::max(node.depth, child->depth + 1);
  node.size = static_cast<int32_t>(std::min<int64_t>(int64_t{node.size} + child->size, kMaxNodes + 1));
}

ExprNode Head(ExprKind kind, Type type, std::vector<Expr> operands = {}) {
  ExprNode node{kind, type, std::move(operands)};
  for (const Expr& operand : node.operands) Measure(node, operand);
  return node;
}

template <typename Node, typename... Fields>
std::shared_ptr<const Node> Make(ExprNode head, Fields&&... fields) {
  return std::make_shared<const Node>(Node{std::move(head), std::forward<Fields>(fields)...});
}

Expr MakeAccess(ExprKind kind, Type type, Access access) {
  ExprNode head = Head(kind, type);
  for (const Expr& index : access.indices) Measure(head, index);
  if (access.mask) Measure(head, access.mask);
  return Make<AccessNode>(std::move(head), std::move(access));
}

}  // namespace

std::string_view NameOf(ExprKind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"Add",       "Sub",    "Mul",        "Div",        "Mod",         "FloorDiv",   "FloorMod", "Min",
       "Max",       "LShift", "RShift",     "BitwiseAnd", "BitwiseOr",   "BitwiseXor", "EQ",       "NE",
       "LT",        "LE",     "GT",         "GE",         "And",         "Or",         "Not",      "BitwiseNot",
       "Cast",      "Select", "Ramp",       "Broadcast",  "Shuffle",     "Let",        "IntImm",   "FloatImm",
       "StringImm", "Var",    "TensorLoad", "address_of", "buffer_data", "Buffer",     "Call"});
  static_assert(kNames.size() == static_cast<size_t>(ExprKind::kCall) + 1);
  return kNames[static_cast<size_t>(kind)];
}

Type BufferNode::index_type() const { return shape.empty() ? Type::Int(64) : shape[0]->type; }

Type Access::type() const {
  const int lanes = buffer->dtype.lanes * (indices.empty() ? 1 : indices.back()->type.lanes);
  return buffer->dtype.WithLanes(std::min<int>(lanes, std::numeric_limits<uint16_t>::max()));
}

Expr IntImm(Type type, int64_t value) { return Make<IntImmNode>(Head(ExprKind::kIntImm, type), value); }

Expr FloatImm(Type type, double value) { return Make<FloatImmNode>(Head(ExprKind::kFloatImm, type), value); }

Expr StringImm(std::string value) {
  return Make<StringImmNode>(Head(ExprKind::kStringImm, Type::Handle()), std::move(value));
}

Expr Constant(Type type, int64_t value) {
  Expr scalar = type.is_float() ? FloatImm(type.element(), static_cast<double>(value)) : IntImm(type.element(), value);
  return type.is_scalar() ? scalar : Broadcast(scalar, type.lanes);
}

Var NewVar(std::string name, Type type, Pointee pointee) {
  return Make<VarNode>(Head(ExprKind::kVar, type), std::move(name), std::move(pointee));
}

Expr Operation(ExprKind kind, Type type, std::vector<Expr> operands) {
  return std::make_shared<const ExprNode>(Head(kind, type, std::move(operands)));
}

Expr Binary(ExprKind kind, Expr a, Expr b) {
  const Type type = IsComparison(kind) ? Type::Bool().WithLanes(a->type.lanes) : a->type;
  return Operation(kind, type, {std::move(a), std::move(b)});
}

Expr Not(Expr a) {
  const Type type = a->type;
  return Operation(ExprKind::kNot, type, {std::move(a)});
}

Expr Cast(Type type, Expr value) { return Operation(ExprKind::kCast, type, {std::move(value)}); }

Expr Select(Expr condition, Expr true_value, Expr false_value) {
  const Type type = true_value->type;
  return Operation(ExprKind::kSelect, type, {std::move(condition), std::move(true_value), std::move(false_value)});
}

Expr Ramp(Expr base, Expr stride, int lanes) {
  const Type type = base->type.WithLanes(lanes);
  return Operation(ExprKind::kRamp, type, {std::move(base), std::move(stride)});
}

Expr Broadcast(Expr value, int lanes) {
  const Type type = value->type.WithLanes(lanes);
  return Operation(ExprKind::kBroadcast, type, {std::move(value)});
}

Expr Shuffle(std::vector<Expr> vectors, std::vector<int> picks) {
  const Type type = vectors.at(0)->type.WithLanes(static_cast<int>(picks.size()));
  return Make<ShuffleNode>(Head(ExprKind::kShuffle, type, std::move(vectors)), std::move(picks));
}

Expr Lanes(std::vector<Expr> vectors, int first, int count, int step) {
  std::vector<int> picks(count);
  for (int i = 0; i < count; ++i) picks[i] = first + i * step;
  return Shuffle(std::move(vectors), std::move(picks));
}

Expr Let(Var var, Expr value, Expr body) {
  const Type type = body->type;
  return Operation(ExprKind::kLet, type, {std::move(var), std::move(value), std::move(body)});
}

Expr Load(Access access) {
  const Type type = access.type();
  return MakeAccess(ExprKind::kLoad, type, std::move(access));
}

Expr AddressOf(Access access) { return MakeAccess(ExprKind::kAddressOf, Type::Handle(), std::move(access)); }

Expr BufferData(Buffer buffer) {
  return Make<BufferRefNode>(Head(ExprKind::kBufferData, Type::Handle()), std::move(buffer));
}

Expr BufferArgument(Buffer buffer) {
  return Make<BufferRefNode>(Head(ExprKind::kBuffer, Type::Handle()), std::move(buffer));
}

Expr Call(Type type, Builtin builtin, std::vector<Expr> arguments, Pointee pointee) {
  const BuiltinInfo& info = InfoOf(builtin);
  const bool is_statement = info.result == ResultRule::kStatement;
  // TVM types these at random, and reads the type only of ldmatrix.
  if (is_statement && builtin != Builtin::kLdmatrix) type = Type::Void();
  // SplitHostDevice leaves a buffer where its data pointer stood.
  for (Expr& argument : arguments) {
    if (argument->kind == ExprKind::kBuffer && (is_statement || builtin == Builtin::kAccessPtr))
      argument = BufferData(argument->As<BufferRefNode>()->buffer);
  }
  return Make<CallNode>(Head(ExprKind::kCall, type, std::move(arguments)), builtin, "", std::move(pointee));
}

Expr CallFunction(Type type, std::string callee, std::vector<Expr> arguments) {
  return Make<CallNode>(Head(ExprKind::kCall, type, std::move(arguments)), Builtin::kFunction, std::move(callee),
                        Pointee{});
}

Expr CallKernel(Type type, std::string launch_params, std::vector<Expr> arguments) {
  return Make<CallNode>(Head(ExprKind::kCall, type, std::move(arguments)), Builtin::kCallKernel,
                        std::move(launch_params), Pointee{});
}

Expr WithOperands(const Expr& expr, std::vector<Expr> operands) {
  if (operands == expr->operands) return expr;
  ExprNode head = Head(expr->kind, expr->type, std::move(operands));
  if (const auto* call = expr->As<CallNode>()) {
    return Make<CallNode>(std::move(head), call->builtin, call->callee, call->pointee);
  }
  if (const auto* shuffle = expr->As<ShuffleNode>()) return Make<ShuffleNode>(std::move(head), shuffle->picks);
  return std::make_shared<const ExprNode>(std::move(head));
}

Buffer NewBuffer(BufferNode fields) {
  if (!fields.elem_offset) fields.elem_offset = IntImm(fields.index_type(), 0);
  return std::make_shared<const BufferNode>(std::move(fields));
}

std::optional<int64_t> AsInt(const Expr& expr) {
  const auto* literal = expr->As<IntImmNode>();
  return literal ? std::optional(literal->value) : std::nullopt;
}

Var AsVar(const Expr& expr) {
  return expr->kind == ExprKind::kVar ? std::static_pointer_cast<const VarNode>(expr) : nullptr;
}

const CallNode* AsCall(const Expr& expr, Builtin builtin) {
  const auto* call = expr->As<CallNode>();
  return call && call->builtin == builtin ? call : nullptr;
}

Pointee PointeeOf(const Expr& pointer) {
  if (const auto* ref = pointer->As<BufferRefNode>()) return {ref->buffer->dtype, ref->buffer->scope};
  if (const auto* node = pointer->As<AccessNode>()) return {node->access.buffer->dtype, node->access.buffer->scope};
  if (const auto* var = pointer->As<VarNode>()) return var->pointee;
  const auto* call = pointer->As<CallNode>();
  if (!call) return {};
  const std::vector<Expr>& in = call->operands;
  if (call->builtin == Builtin::kAccessPtr && in.size() > 1) return {in[0]->type, PointeeOf(in[1]).scope};
  if (call->builtin == Builtin::kPtrByteOffset && in.size() > 2) return {in[2]->type, PointeeOf(in[0]).scope};
  return call->pointee;
}

Buffer PointedBuffer(const Expr& pointer) {
  if (AsCall(pointer, Builtin::kAccessPtr)) return PointedBuffer(pointer->operands[1]);
  if (pointer->kind == ExprKind::kAddressOf) return pointer->As<AccessNode>()->access.buffer;
  return pointer->kind == ExprKind::kBufferData ? pointer->As<BufferRefNode>()->buffer : nullptr;
}

bool IsUnitRamp(const Expr& index) {
  const std::vector<Expr>& in = index->operands;
  if (index->kind == ExprKind::kRamp) return AsInt(in[1]) == 1;
  if (index->kind != ExprKind::kAdd && index->kind != ExprKind::kSub) return false;
  return in[1]->kind == ExprKind::kBroadcast
             ? IsUnitRamp(in[0])
             : index->kind == ExprKind::kAdd && in[0]->kind == ExprKind::kBroadcast && IsUnitRamp(in[1]);
}

std::vector<Expr> LayoutOf(const BufferNode& buffer) {
  std::vector<Expr> layout = buffer.shape;
  layout.insert(layout.end(), buffer.strides.begin(), buffer.strides.end());
  layout.push_back(buffer.elem_offset);
  return layout;
}

}  // namespace tircheck::ir
