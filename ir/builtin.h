// The registry of builtin signatures. Their meanings are in interpreter/.
//
// `buffer_data`, `address_of`, `masked_load` and `masked_store` are calls in TVM but nodes here, so that every
// location is an Access.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace tircheck::ir {

// clang-format off
enum class Builtin : uint8_t {
  // Lane-wise math on floats.
  kExp, kExp2, kExp10, kLog, kLog2, kLog10, kLog1p, kSqrt, kRsqrt, kSigmoid, kErf, kSin, kCos, kTan, kAsin, kAcos,
  kAtan, kSinh, kCosh, kTanh, kAsinh, kAcosh, kAtanh, kFloor, kCeil, kTrunc, kRound, kNearbyint, kFabs, kPow, kAtan2,
  kHypot, kFmod, kCopysign, kNextafter, kLdexp, kFma, kIsNan, kIsInf, kIsFinite,
  // Reached only through a C or LLVM name.
  kRoundAway, kFusedFma, kMinNum, kMaxNum,
  // Integers and bits.
  kPopcount, kClz, kQMultiplyShift, kQMultiplyShiftPerAxis, kReinterpret,
  // Control and hints.
  kIfThenElse, kLikely, kIgnoreLoopPartition, kThreadInvariant, kAssume, kUndef, kPrefetch, kStartProfile,
  kEndProfile, kThrowLastError,
  // Vectors.
  kVectorLow, kVectorHigh, kVectorCombine, kActiveLaneMask,
  // Pointers.
  kAccessPtr, kTypeAnnotation, kHandleAddByteOffset, kPtrByteOffset, kIsNullPtr, kAllocWorkspace, kFreeWorkspace,
  // The packed ABI.
  kStructGet, kStructSet, kStackAlloca, kStackMakeShape, kStackMakeArray,
  // What a GPU thread does by itself.
  kDp4a, kAtomicAdd, kAtomicCas, kAsyncCopy, kAsyncCommit, kAsyncWait, kAsyncWaitAll, kLdg32, kMmaFill, kMmaStore,
  // Matrix fragments, which a warp holds as a whole.
  kFillFragment, kLoadMatrix, kStoreMatrix, kMmaSync, kSimdgroupFill, kSimdgroupLoad, kSimdgroupStore, kSimdgroupMma,
  // What GPU threads do together. Each family of shuffles is in one order: by lane, up, down, xor.
  kStorageSync, kCtaSync, kWarpSync, kAllreduce, kLdmatrix, kPtxMma, kActiveMask, kCudaActiveMask,
  kShuffle, kShuffleUp, kShuffleDown, kShuffleXor, kCudaShuffle, kCudaShuffleUp, kCudaShuffleDown, kCudaShuffleXor,
  kMetalShuffle, kMetalShuffleUp, kMetalShuffleDown, kWebGpuShuffle, kWebGpuShuffleUp, kWebGpuShuffleDown,
  // Calls.
  kCallExtern, kCallPureExtern, kCallLlvmIntrin, kCallLlvmPureIntrin, kCallPacked, kCallCPacked, kCallPackedLowered,
  kCallCPackedLowered, kCallKernel,
  // A function of the same module.
  kFunction,
};
// clang-format on

/// How TVMScript, which omits the type of most calls, gives a call its type.
enum class ResultRule : uint8_t {
  kFirstArgument,
  kSecondArgument,
  kBoolLanes,
  kIntLanes,
  kLeadingDtype,
  kTrailingDtype,
  kHandle,
  kInt32,
  kUInt32,
  kVoid,
  /// It gives no value. A script may put a dtype first all the same.
  kStatement,
};

struct BuiltinInfo {
  Builtin builtin;
  /// TVM's name without its namespace. Empty if only a C or LLVM name reaches it.
  std::string_view name;
  /// One letter an argument: `f` a float of the first argument's type, `i` an integer, `n` a scalar integer,
  /// `b` a bool, `p` a pointer, `s` a string literal, `k` an integer literal, `a` anything. `*` repeats the letter
  /// before it any number of times.
  std::string_view arguments;
  ResultRule result;
  /// Whether evaluating it does more than give a value.
  bool has_effects = false;
};

/// Fields of `tvm_struct_get` and `tvm_struct_set`.
enum class StructField : uint8_t {
  kAddress = 0,
  kData = 1,
  kShape = 2,
  kStrides = 3,
  kRank = 4,
  kTypeCode = 5,
  kTypeBits = 6,
  kTypeLanes = 7,
  kByteOffset = 8,
  kDeviceId = 9,
  kDeviceType = 10,
  kTypeIndex = 13,
  kPadding = 14,
  kPayload = 15,
  kArrayElement = 17,
};

std::span<const BuiltinInfo> AllBuiltins();
const BuiltinInfo& InfoOf(Builtin builtin);
std::optional<Builtin> FindBuiltin(std::string_view name);
constexpr bool IsFloatMath(Builtin builtin) { return builtin <= Builtin::kMaxNum; }
constexpr bool IsFragmentOp(Builtin builtin) {
  return builtin >= Builtin::kFillFragment && builtin <= Builtin::kSimdgroupMma;
}
constexpr bool IsBarrier(Builtin builtin) { return builtin >= Builtin::kStorageSync && builtin <= Builtin::kWarpSync; }
constexpr bool IsShuffle(Builtin builtin) {
  return builtin >= Builtin::kShuffle && builtin <= Builtin::kWebGpuShuffleDown;
}
/// Whether threads must meet to do it.
constexpr bool IsCollective(Builtin builtin) {
  return builtin >= Builtin::kStorageSync && builtin <= Builtin::kWebGpuShuffleDown;
}

/// The builtin that a C or CUDA library function (`expf`, `hexp`) or an LLVM intrinsic (`llvm.exp`) computes, if we
/// know it.
std::optional<Builtin> FindForeignMath(std::string_view name);

}  // namespace tircheck::ir
