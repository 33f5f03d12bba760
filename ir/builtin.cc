#include "ir/builtin.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace tircheck::ir {
namespace {

using enum Builtin;
using R = ResultRule;

constexpr BuiltinInfo Math(Builtin builtin, std::string_view name, std::string_view arguments = "f") {
  return {builtin, name, arguments, R::kFirstArgument};
}

constexpr BuiltinInfo Action(Builtin builtin, std::string_view name, std::string_view arguments) {
  return {builtin, name, arguments, R::kStatement, true};
}

constexpr auto kBuiltins = std::to_array<BuiltinInfo>({
    Math(kExp, "exp"),
    Math(kExp2, "exp2"),
    Math(kExp10, "exp10"),
    Math(kLog, "log"),
    Math(kLog2, "log2"),
    Math(kLog10, "log10"),
    Math(kLog1p, "log1p"),
    Math(kSqrt, "sqrt"),
    Math(kRsqrt, "rsqrt"),
    Math(kSigmoid, "sigmoid"),
    Math(kErf, "erf"),
    Math(kSin, "sin"),
    Math(kCos, "cos"),
    Math(kTan, "tan"),
    Math(kAsin, "asin"),
    Math(kAcos, "acos"),
    Math(kAtan, "atan"),
    Math(kSinh, "sinh"),
    Math(kCosh, "cosh"),
    Math(kTanh, "tanh"),
    Math(kAsinh, "asinh"),
    Math(kAcosh, "acosh"),
    Math(kAtanh, "atanh"),
    Math(kFloor, "floor"),
    Math(kCeil, "ceil"),
    Math(kTrunc, "trunc"),
    Math(kRound, "round"),
    Math(kNearbyint, "nearbyint"),
    Math(kFabs, "fabs"),
    Math(kPow, "pow", "ff"),
    Math(kAtan2, "atan2", "ff"),
    Math(kHypot, "hypot", "ff"),
    Math(kFmod, "fmod", "ff"),
    Math(kCopysign, "copysign", "ff"),
    Math(kNextafter, "nextafter", "ff"),
    Math(kLdexp, "ldexp", "fa"),
    Math(kFma, "fma", "fff"),
    {kIsNan, "isnan", "f", R::kBoolLanes},
    {kIsInf, "isinf", "f", R::kBoolLanes},
    {kIsFinite, "isfinite", "f", R::kBoolLanes},
    Math(kRoundAway, ""),
    Math(kFusedFma, "", "fff"),
    Math(kMinNum, "", "ff"),
    Math(kMaxNum, "", "ff"),
    {kPopcount, "popcount", "i", R::kFirstArgument},
    {kClz, "clz", "i", R::kIntLanes},
    {kQMultiplyShift, "q_multiply_shift", "iiii", R::kIntLanes},
    {kQMultiplyShiftPerAxis, "q_multiply_shift_per_axis", "iiiiiaa", R::kIntLanes},
    {kReinterpret, "reinterpret", "a", R::kLeadingDtype},
    {kIfThenElse, "if_then_else", "baa", R::kSecondArgument},
    {kLikely, "likely", "a", R::kFirstArgument},
    {kIgnoreLoopPartition, "ignore_loop_partition", "a", R::kFirstArgument},
    {kThreadInvariant, "tvm_thread_invariant", "a", R::kFirstArgument},
    {kAssume, "assume", "b", R::kBoolLanes, true},
    {kUndef, "undef", "", R::kInt32},
    {kPrefetch, "prefetch", "pa*", R::kInt32},
    {kStartProfile, "start_profile_intrinsic", "n", R::kStatement},
    {kEndProfile, "end_profile_intrinsic", "n", R::kStatement},
    {kThrowLastError, "tvm_throw_last_error", "", R::kInt32, true},
    {kVectorLow, "vectorlow", "a", R::kLeadingDtype},
    {kVectorHigh, "vectorhigh", "a", R::kLeadingDtype},
    {kVectorCombine, "vectorcombine", "aa", R::kLeadingDtype},
    {kActiveLaneMask, "get_active_lane_mask", "nn", R::kLeadingDtype},
    {kAccessPtr, "tvm_access_ptr", "apnnk", R::kHandle},
    {kTypeAnnotation, "type_annotation", "", R::kLeadingDtype},
    {kHandleAddByteOffset, "handle_add_byte_offset", "pn", R::kHandle},
    {kPtrByteOffset, "ptr_byte_offset", "pna", R::kHandle},
    {kIsNullPtr, "isnullptr", "p", R::kBoolLanes},
    {kAllocWorkspace, "TVMBackendAllocWorkspace", "nnnnn", R::kHandle, true},
    {kFreeWorkspace, "TVMBackendFreeWorkspace", "nnp", R::kInt32, true},
    {kStructGet, "tvm_struct_get", "pnk", R::kTrailingDtype},
    {kStructSet, "tvm_struct_set", "pnka", R::kInt32, true},
    {kStackAlloca, "tvm_stack_alloca", "sk", R::kHandle, true},
    {kStackMakeShape, "tvm_stack_make_shape", "n*", R::kHandle, true},
    {kStackMakeArray, "tvm_stack_make_array", "ppanan", R::kHandle, true},
    {kDp4a, "dp4a", "iin", R::kLeadingDtype},
    {kAtomicAdd, "atomic_add", "pa", R::kSecondArgument, true},
    {kAtomicCas, "cuda.atomic_cas", "paa", R::kSecondArgument, true},
    Action(kAsyncCopy, "s_tir.cp_async_raw", "pnpnka*"),
    Action(kAsyncCommit, "ptx.cp_async_commit_group", "sss"),
    Action(kAsyncWait, "ptx.cp_async_wait_group", "nsss"),
    Action(kAsyncWaitAll, "ptx.cp_async_wait_all", "sss"),
    Action(kLdg32, "s_tir.ldg32", "aaan"),
    Action(kMmaFill, "mma_fill_legacy", "kpn"),
    Action(kMmaStore, "mma_store_legacy", "kkppnn"),
    Action(kFillFragment, "tvm_fill_fragment", "pkkkna"),
    Action(kLoadMatrix, "tvm_load_matrix_sync", "pkkknpns"),
    Action(kStoreMatrix, "tvm_store_matrix_sync", "pkkknpns"),
    Action(kMmaSync, "tvm_mma_sync", "pnpnpnpn"),
    Action(kSimdgroupFill, "make_filled_simdgroup_matrix", "pnakk"),
    Action(kSimdgroupLoad, "simdgroup_load", "pnpnkkk"),
    Action(kSimdgroupStore, "simdgroup_store", "pnpnkkk"),
    Action(kSimdgroupMma, "simdgroup_multiply_accumulate", "pnpnpnpn"),
    Action(kStorageSync, "tvm_storage_sync", "sa*"),
    Action(kCtaSync, "cuda.cta_sync", ""),
    Action(kWarpSync, "cuda.warp_sync", ""),
    Action(kAllreduce, "tvm_thread_allreduce", "ka*"),
    Action(kLdmatrix, "ptx_legacy.ldmatrix", "kkspnpn"),
    Action(kPtxMma, "ptx_legacy.mma", "sssssspnpnpnks*"),
    {kActiveMask, "tvm_warp_activemask", "", R::kUInt32, true},
    {kCudaActiveMask, "cuda.__activemask", "", R::kUInt32, true},
    {kShuffle, "tvm_warp_shuffle", "aankk", R::kSecondArgument, true},
    {kShuffleUp, "tvm_warp_shuffle_up", "aankk", R::kSecondArgument, true},
    {kShuffleDown, "tvm_warp_shuffle_down", "aankk", R::kSecondArgument, true},
    {kShuffleXor, "tvm_warp_shuffle_xor", "aankk", R::kSecondArgument, true},
    {kCudaShuffle, "cuda.__shfl_sync", "nank", R::kSecondArgument, true},
    {kCudaShuffleUp, "cuda.__shfl_up_sync", "nank", R::kSecondArgument, true},
    {kCudaShuffleDown, "cuda.__shfl_down_sync", "nank", R::kSecondArgument, true},
    {kCudaShuffleXor, "cuda.__shfl_xor_sync", "nank", R::kSecondArgument, true},
    {kMetalShuffle, "metal.simd_shuffle", "an", R::kFirstArgument, true},
    {kMetalShuffleUp, "metal.simd_shuffle_up", "an", R::kFirstArgument, true},
    {kMetalShuffleDown, "metal.simd_shuffle_down", "an", R::kFirstArgument, true},
    {kWebGpuShuffle, "webgpu.subgroup_shuffle", "an", R::kFirstArgument, true},
    {kWebGpuShuffleUp, "webgpu.subgroup_shuffle_up", "an", R::kFirstArgument, true},
    {kWebGpuShuffleDown, "webgpu.subgroup_shuffle_down", "an", R::kFirstArgument, true},
    {kCallExtern, "call_extern", "sa*", R::kLeadingDtype, true},
    {kCallPureExtern, "call_pure_extern", "sa*", R::kLeadingDtype},
    {kCallLlvmIntrin, "call_llvm_intrin", "sa*", R::kLeadingDtype},
    {kCallLlvmPureIntrin, "call_llvm_pure_intrin", "sa*", R::kLeadingDtype},
    {kCallPacked, "tvm_call_packed", "sa*", R::kInt32, true},
    {kCallCPacked, "tvm_call_cpacked", "sa*", R::kInt32, true},
    {kCallPackedLowered, "tvm_call_packed_lowered", "spkk", R::kInt32, true},
    {kCallCPackedLowered, "tvm_call_cpacked_lowered", "spkka*", R::kInt32, true},
    {kCallKernel, "call_ffi_kernel", "sa*", R::kInt32, true},
    {kFunction, "", "a*", R::kVoid, true},
});

static_assert(kBuiltins.size() == static_cast<size_t>(kFunction) + 1);
static_assert(std::ranges::is_sorted(kBuiltins, {}, &BuiltinInfo::builtin), "InfoOf indexes this table");

std::optional<Builtin> FindPlainMath(std::string_view name) {
  // Where C and LLVM mean something other than the TIR builtin of that name, or spell it differently.
  static const std::unordered_map<std::string_view, Builtin> kSpecial{
      {"round", kRoundAway},     {"fma", kFusedFma},   {"fmuladd", kFma},   {"rint", kNearbyint},
      {"roundeven", kNearbyint}, {"fmin", kMinNum},    {"minnum", kMinNum}, {"fmax", kMaxNum},
      {"maxnum", kMaxNum},       {"ctpop", kPopcount}, {"ctlz", kClz},      {"assume", kAssume},
      {"prefetch", kPrefetch},
  };
  if (const auto it = kSpecial.find(name); it != kSpecial.end()) return it->second;
  const std::optional<Builtin> builtin = FindBuiltin(name);
  return builtin && IsFloatMath(*builtin) ? builtin : std::nullopt;
}

}  // namespace

std::span<const BuiltinInfo> AllBuiltins() { return kBuiltins; }

const BuiltinInfo& InfoOf(Builtin builtin) { return kBuiltins[static_cast<size_t>(builtin)]; }

std::optional<Builtin> FindBuiltin(std::string_view name) {
  static const auto kByName = [] {
    // TVM has two ops for each of these.
    std::unordered_map<std::string_view, Builtin> by_name{
        {"mma_fill", kMmaFill}, {"mma_store", kMmaStore}, {"cuda.atomic_add", kAtomicAdd}};
    for (const BuiltinInfo& info : kBuiltins) {
      if (!info.name.empty()) by_name.emplace(info.name, info.builtin);
    }
    return by_name;
  }();
  const auto it = kByName.find(name);
  return it == kByName.end() ? std::nullopt : std::optional(it->second);
}

std::optional<Builtin> FindForeignMath(std::string_view name) {
  if (name.starts_with("llvm.")) {
    name.remove_prefix(5);
    return FindPlainMath(name.substr(0, name.find('.')));
  }
  static const std::unordered_map<std::string_view, Builtin> kOnGpus{
      {"__habs", kFabs}, {"__popc", kPopcount}, {"__popcll", kPopcount}, {"popcount", kPopcount},
      {"__clz", kClz},   {"__clzll", kClz},     {"__dp4a", kDp4a}};
  if (const auto it = kOnGpus.find(name); it != kOnGpus.end()) return it->second;
  // CUDA's fast versions start with two underscores, and those for halves with an h.
  if (name.starts_with("__") && name.ends_with('f')) name.remove_prefix(2);
  std::optional<Builtin> builtin = FindPlainMath(name);
  if (!builtin && name.ends_with('f')) builtin = FindPlainMath(name.substr(0, name.size() - 1));
  if (!builtin && name.starts_with('h')) builtin = FindPlainMath(name.substr(1));
  return builtin && IsFloatMath(*builtin) ? builtin : std::nullopt;
}

}  // namespace tircheck::ir
