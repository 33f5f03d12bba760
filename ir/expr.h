// Expressions, buffers and accesses. All are immutable, and a variable's or a buffer's identity is its node.
//
// The factories check nothing, so that an ill-typed program can be read and then judged: see well_formed.h.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/builtin.h"
#include "ir/type.h"

namespace tircheck::ir {

struct ExprNode;
struct VarNode;
struct BufferNode;
using Expr = std::shared_ptr<const ExprNode>;
using Var = std::shared_ptr<const VarNode>;
using Buffer = std::shared_ptr<const BufferNode>;

// clang-format off
enum class ExprKind : uint8_t {
  // Two operands of one type. Div and Mod truncate; FloorDiv and FloorMod round down.
  kAdd, kSub, kMul, kDiv, kMod, kFloorDiv, kFloorMod, kMin, kMax, kLShift, kRShift, kBitwiseAnd, kBitwiseOr,
  kBitwiseXor, kEQ, kNE, kLT, kLE, kGT, kGE, kAnd, kOr,
  kNot, kBitwiseNot, kCast,
  kSelect,     // condition, true value, false value
  kRamp,       // base, stride
  kBroadcast,  // value
  kShuffle,    // ShuffleNode: the vectors
  kLet,        // variable, value, body
  kIntImm, kFloatImm, kStringImm, kVar,
  kLoad, kAddressOf,      // AccessNode
  kBufferData, kBuffer,   // BufferRefNode: its base pointer, or the whole tensor as a call's argument
  kCall,                  // CallNode: the arguments
};
// clang-format on

constexpr bool IsBinary(ExprKind kind) { return kind <= ExprKind::kOr; }
constexpr bool IsComparison(ExprKind kind) { return kind >= ExprKind::kEQ && kind <= ExprKind::kGE; }
/// TVM's name for the node, such as "FloorDiv".
std::string_view NameOf(ExprKind kind);

struct BufferNode {
  std::string name;
  Type dtype;
  std::vector<Expr> shape;
  /// Empty for a compact row-major buffer.
  std::vector<Expr> strides;
  Expr elem_offset;
  std::string scope = "global";
  int data_alignment = 64;
  int offset_factor = 1;
  /// In TVM 0.25: the axes at which FlattenBuffer starts a new one. They do not change where elements lie.
  std::vector<size_t> axis_separators = {};

  /// The type that TVM gives an offset that a script leaves out.
  Type index_type() const;
};

/// The location in a load, a store or an `address_of`.
struct Access {
  Buffer buffer;
  /// Only the last may be a vector.
  std::vector<Expr> indices;
  /// One bool for each lane of the value, or null.
  Expr mask = nullptr;

  /// The type of the value there: the index's lanes times the element's.
  Type type() const;
};

enum class AccessUse : uint8_t { kLoad, kStore, kAddress };

struct ExprNode {
  ExprKind kind;
  Type type;
  std::vector<Expr> operands;
  /// Of the tree below, accesses included. `size` saturates.
  int32_t depth = 1;
  int32_t size = 1;

  template <typename Node>
  const Node* As() const {
    return Node::Holds(kind) ? static_cast<const Node*>(this) : nullptr;
  }
};

struct IntImmNode : ExprNode {
  /// A uint64 above the int64 range keeps its bits.
  int64_t value;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kIntImm; }
};

struct FloatImmNode : ExprNode {
  /// As written: evaluation rounds it to the type.
  double value;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kFloatImm; }
};

struct StringImmNode : ExprNode {
  std::string value;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kStringImm; }
};

/// What a pointer is declared to point at. It matters to the input of a pointer parameter, and to GPU builtins.
struct Pointee {
  Type type;
  std::string scope = "global";

  bool operator==(const Pointee&) const = default;
};

struct VarNode : ExprNode {
  std::string name;
  Pointee pointee;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kVar; }
};

struct ShuffleNode : ExprNode {
  /// Positions in the concatenated operands.
  std::vector<int> picks;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kShuffle; }
};

struct AccessNode : ExprNode {
  Access access;
  AccessUse use() const { return kind == ExprKind::kLoad ? AccessUse::kLoad : AccessUse::kAddress; }
  static bool Holds(ExprKind kind) { return kind == ExprKind::kLoad || kind == ExprKind::kAddressOf; }
};

struct BufferRefNode : ExprNode {
  Buffer buffer;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kBufferData || kind == ExprKind::kBuffer; }
};

struct CallNode : ExprNode {
  Builtin builtin;
  /// The function's name, for Builtin::kFunction. For Builtin::kCallKernel, its `launch_params` with commas between.
  std::string callee;
  Pointee pointee;
  static bool Holds(ExprKind kind) { return kind == ExprKind::kCall; }
};

Expr IntImm(Type type, int64_t value);
Expr FloatImm(Type type, double value);
Expr StringImm(std::string value);
/// A literal of any numeric type, broadcast if that is a vector.
Expr Constant(Type type, int64_t value);
Var NewVar(std::string name, Type type, Pointee pointee = {});
/// A node with operands and no other field.
Expr Operation(ExprKind kind, Type type, std::vector<Expr> operands);
Expr Binary(ExprKind kind, Expr a, Expr b);
Expr Not(Expr a);
Expr Cast(Type type, Expr value);
Expr Select(Expr condition, Expr true_value, Expr false_value);
Expr Ramp(Expr base, Expr stride, int lanes);
Expr Broadcast(Expr value, int lanes);
Expr Shuffle(std::vector<Expr> vectors, std::vector<int> picks);
/// `count` lanes of the concatenated vectors, from `first` on.
Expr Lanes(std::vector<Expr> vectors, int first, int count, int step = 1);
Expr Let(Var var, Expr value, Expr body);
Expr Load(Access access);
Expr AddressOf(Access access);
Expr BufferData(Buffer buffer);
Expr BufferArgument(Buffer buffer);
Expr Call(Type type, Builtin builtin, std::vector<Expr> arguments, Pointee pointee = {});
Expr CallFunction(Type type, std::string callee, std::vector<Expr> arguments);
Expr CallKernel(Type type, std::string launch_params, std::vector<Expr> arguments);
/// The same node over other operands.
Expr WithOperands(const Expr& expr, std::vector<Expr> operands);
Buffer NewBuffer(BufferNode fields);

std::optional<int64_t> AsInt(const Expr& expr);
/// Null unless the expression is a variable.
Var AsVar(const Expr& expr);
/// Null unless the expression calls that builtin.
const CallNode* AsCall(const Expr& expr, Builtin builtin);
/// What a pointer is spelled to point at. The offsets that GPU builtins take count these.
Pointee PointeeOf(const Expr& pointer);
/// The buffer of `address_of(B[...])`, of `B.data`, or of a `tvm_access_ptr` on either. Otherwise null.
Buffer PointedBuffer(const Expr& pointer);
/// Whether it is `Ramp(base, 1, lanes)`, perhaps plus or minus a broadcast.
bool IsUnitRamp(const Expr& index);
/// The shape, the strides and the offset.
std::vector<Expr> LayoutOf(const BufferNode& buffer);

}  // namespace tircheck::ir
