// Each widens its operands, multiplies them lane by lane, and adds up neighbours. That is exact in int64, and the
// result then wraps or saturates, as the instruction does.
#include "interpreter/dot_products.h"

#include <algorithm>
#include <array>

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;
using ir::Expr;
using ir::Lanes;
using ir::Type;

struct Instruction {
  std::string_view name;
  /// How the bits of the two factors are read. The second is void if there is only one.
  Type first;
  Type second;
  /// How many neighbours make one result.
  int group;
  /// The positions of the first factor, and of the accumulator or -1.
  int factor = 0;
  int accumulator = -1;
  bool saturates = false;
};

constexpr Type kI8 = Type::Int(8);
constexpr Type kU8 = Type::UInt(8);
constexpr Type kI16 = Type::Int(16);
constexpr auto kInstructions = std::to_array<Instruction>({
    {"llvm.x86.avx512.vpdpbusd.512", kU8, kI8, 4, 1, 0},
    {"llvm.x86.avx512.pmaddubs.w.512", kU8, kI8, 2, 0, -1, true},
    {"llvm.x86.avx512.pmaddw.d.512", kI16, kI16, 2},
    {"llvm.aarch64.neon.sdot", kI8, kI8, 4, 1, 0},
    {"llvm.aarch64.neon.udot", kU8, kU8, 4, 1, 0},
    {"llvm.aarch64.neon.smull", kI8, kI8, 1},
    {"llvm.aarch64.neon.saddlp", kI16, Type::Void(), 2},
    // Its two operands stand one after the other.
    {"llvm.aarch64.neon.addp", Type::Int(32), Type::Void(), 2},
    // A fourth argument says whether it saturates.
    {"llvm.amdgcn.sdot4", kI8, kI8, 4, 0, 2},
});

}  // namespace

Expr UnfoldDotProduct(std::string_view name, Type type, const std::vector<Expr>& arguments) {
  const auto* found = std::ranges::find_if(kInstructions, [&](const Instruction& known) {
    return name == known.name || name.starts_with(std::string(known.name) + ".v");
  });
  if (found == kInstructions.end() || !type.is_integer()) return nullptr;
  Instruction op = *found;
  std::vector<Expr> in = arguments;
  if (op.name.ends_with("addp") && in.size() == 2 && in[0]->type == type && in[1]->type == type)
    in = {Lanes(in, 0, 2 * type.lanes, 1)};
  if (op.name.ends_with("sdot4") && in.size() == 4 && ir::AsInt(in[3])) {
    op.saturates = ir::AsInt(in[3]) != 0;
    in.pop_back();
  }
  const int lanes = type.lanes * op.group;
  const int factors = op.second.is_void() ? 1 : 2;
  const int result_bits = op.group == 4 ? 32 : op.name.ends_with("addp") ? op.first.bits : 2 * op.first.bits;
  if (std::ssize(in) != factors + (op.accumulator < 0 ? 0 : 1) || type.bits != result_bits ||
      (op.accumulator >= 0 && in[op.accumulator]->type != type))
    return nullptr;
  const Type wide = Type::Int(64).WithLanes(type.lanes);
  Expr products;
  for (int k = 0; k < factors; ++k) {
    const Expr& bits = in[op.factor + k];
    const Type read = (k == 0 ? op.first : op.second).WithLanes(lanes);
    if (!bits->type.is_integer() || bits->type.bits * bits->type.lanes != read.bits * lanes) return nullptr;
    const Expr factor =
        ir::Cast(wide.WithLanes(lanes), bits->type == read ? bits : ir::Call(read, ir::Builtin::kReinterpret, {bits}));
    products = products ? ir::Binary(kMul, products, factor) : factor;
  }
  const ir::Var shared = ir::NewVar("products", products->type);
  Expr sum = op.accumulator < 0 ? ir::Constant(wide, 0) : ir::Cast(wide, in[op.accumulator]);
  for (int k = 0; k < op.group; ++k) sum = ir::Binary(kAdd, sum, Lanes({shared}, k, type.lanes, op.group));
  if (const Type limits = Type::Int(type.bits); op.saturates) {
    sum = ir::Binary(kMin, ir::Binary(kMax, sum, ir::Constant(wide, limits.lowest())),
                     ir::Constant(wide, limits.highest()));
  }
  return ir::Let(shared, products, ir::Cast(type, sum));
}

}  // namespace tircheck::interpreter
