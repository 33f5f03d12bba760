#include "ir/older_ops.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <unordered_map>

#include "ir/error.h"

namespace tircheck::ir {
namespace {

using Arguments = std::vector<Expr>;
/// Gives null if the arguments do not fit.
using Maker = Expr (*)(Type, Arguments);

/// Unlike the node, the call does not insist on operands of its own type.
template <ExprKind kKind>
Expr Bits(Type type, Arguments in) {
  if (in.size() != (kKind == ExprKind::kBitwiseNot ? 1 : 2)) return nullptr;
  for (Expr& operand : in) {
    if (operand->type.is_integer() && operand->type != type) operand = Cast(type, operand);
  }
  return Operation(kKind, type, std::move(in));
}

Expr LargeInteger(Type type, Arguments in) {
  const auto is_half = [](const Expr& half) { return AsInt(half) >= 0 && AsInt(half) <= int64_t{UINT32_MAX}; };
  if (in.size() != 2 || !std::ranges::all_of(in, is_half)) return nullptr;
  return IntImm(type, static_cast<int64_t>(static_cast<uint64_t>(*AsInt(in[1])) << 32 | *AsInt(in[0])));
}

template <Builtin kBuiltin>
Expr Renamed(Type type, Arguments in) {
  return Call(type, kBuiltin, std::move(in));
}

/// The same op also has a form with cache hints, in which the second argument is a pointer.
Expr AsyncCopy(Type type, Arguments in) {
  return in.size() < 2 || in[1]->type.is_handle() ? nullptr : Call(type, Builtin::kAsyncCopy, std::move(in));
}

/// 0.27 adds the words of the instruction and an empty predicate.
template <Builtin kBuiltin>
Expr AsyncControl(Type type, Arguments in) {
  for (const char* word : {"async", kBuiltin == Builtin::kAsyncCommit ? "commit_group" : "wait_group", ""})
    in.push_back(StringImm(word));
  return Call(type, kBuiltin, std::move(in));
}

Maker FindMaker(std::string_view name) {
  using enum Builtin;
  static const std::unordered_map<std::string_view, Maker> kMakers{
      {"shift_left", Bits<ExprKind::kLShift>},
      {"shift_right", Bits<ExprKind::kRShift>},
      {"bitwise_and", Bits<ExprKind::kBitwiseAnd>},
      {"bitwise_or", Bits<ExprKind::kBitwiseOr>},
      {"bitwise_xor", Bits<ExprKind::kBitwiseXor>},
      {"bitwise_not", Bits<ExprKind::kBitwiseNot>},
      {"large_uint_imm", LargeInteger},
      {"ptx.mma_legacy", Renamed<kPtxMma>},
      {"ptx.ldmatrix_legacy", Renamed<kLdmatrix>},
      {"ptx.ldg32", Renamed<kLdg32>},
      {"ptx.cp_async_raw", AsyncCopy},
      {"ptx.cp_async", AsyncCopy},
      {"ptx.cp_async_commit_group", AsyncControl<kAsyncCommit>},
      {"ptx.cp_async_wait_group", AsyncControl<kAsyncWait>},
      {"cuda.cta_sync", Renamed<kCtaSync>},
      {"cuda.warp_sync", Renamed<kWarpSync>},
      {"cuda.atomic_add", Renamed<kAtomicAdd>},
      {"cuda.atomic_cas", Renamed<kAtomicCas>},
  };
  // 0.25 has each of a target's ops twice, as ptx.mma and as ptx_mma.
  std::string dotted(name);
  if (name.starts_with("ptx_") || name.starts_with("cuda_")) dotted[name.find('_')] = '.';
  const auto it = kMakers.find(dotted);
  return it == kMakers.end() ? nullptr : it->second;
}

}  // namespace

bool IsOlderOp(std::string_view name) { return FindMaker(name) != nullptr; }

Expr MakeOlderCall(std::string_view name, Type type, std::vector<Expr> arguments) {
  if (Expr expr = FindMaker(name)(type, std::move(arguments))) return expr;
  throw Unsupported(fmt::format("this form of the builtin {}", name));
}

}  // namespace tircheck::ir
