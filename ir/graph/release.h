// What the nodes of one TVM release mean. Supporting another release means adding a table.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "ir/expr.h"

namespace tircheck::ir::graph {

// clang-format off
enum class Role : uint8_t {
  kUnknown,
  kNone, kBool, kInt, kBigInt, kFloat, kString, kDataType, kArray, kMap, kDictAttrs, kTarget,
  kPrimType, kPointerType, kStringType, kTupleType, kMissingType, kBufferType, kTileLayout,
  kModule, kPrimFunc, kOtherFunction, kGlobalVar, kOp, kIterVar, kReducer,
  kExpr,
  kBind, kAllocBuffer, kDeclBuffer, kStore, kSeq, kEvaluate, kIfThenElse, kFor, kWhile, kAssert, kAttr, kReturn, kBreak,
  kContinue, kBlockRealize, kBlock,
};
// clang-format on

struct Meaning {
  Role role = Role::kUnknown;
  /// For Role::kExpr.
  ExprKind kind = ExprKind::kCall;
};

struct Release {
  std::unordered_map<std::string_view, Meaning> nodes;
  /// Intrinsics are called by number, and the numbers belong to the LLVM that the release was built with.
  std::unordered_map<int64_t, std::string_view> llvm_intrinsics;
};

/// Null for a release that we have no table for.
const Release* FindRelease(std::string_view version);

}  // namespace tircheck::ir::graph
