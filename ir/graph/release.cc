#include "ir/graph/release.h"

#include <deque>
#include <string>

namespace tircheck::ir::graph {
namespace {

Release Tvm027() {
  using enum Role;
  Release release;
  release.nodes = {
      {"None", {kNone}},
      {"bool", {kBool}},
      {"int", {kInt}},
      {"ffi.BigInt", {kBigInt}},
      {"float", {kFloat}},
      {"ffi.String", {kString}},
      {"DataType", {kDataType}},
      {"ffi.Array", {kArray}},
      {"ffi.Map", {kMap}},
      {"ir.DictAttrs", {kDictAttrs}},
      {"target.Target", {kTarget}},
      {"ir.PrimType", {kPrimType}},
      {"ir.PointerType", {kPointerType}},
      {"ir.StringType", {kStringType}},
      {"ir.TupleType", {kTupleType}},
      {"ir.Type", {kMissingType}},
      {"tirx.BufferType", {kBufferType}},
      {"tirx.TileLayout", {kTileLayout}},
      {"ir.IRModule", {kModule}},
      {"tirx.PrimFunc", {kPrimFunc}},
      {"relax.expr.Function", {kOtherFunction}},
      {"relax.expr.ExternFunc", {kOtherFunction}},
      {"ir.GlobalVar", {kGlobalVar}},
      {"ir.Op", {kOp}},
      {"tirx.IterVar", {kIterVar}},
      {"te.CommReducer", {kReducer}},
      {"ir.IntImm", {kExpr, ExprKind::kIntImm}},
      {"ir.FloatImm", {kExpr, ExprKind::kFloatImm}},
      {"ir.StringImm", {kExpr, ExprKind::kStringImm}},
      {"ir.Var", {kExpr, ExprKind::kVar}},
      {"ir.TensorLoad", {kExpr, ExprKind::kLoad}},
      {"ir.Call", {kExpr, ExprKind::kCall}},
      {"tirx.Bind", {kBind}},
      {"tirx.AllocBuffer", {kAllocBuffer}},
      {"tirx.DeclBuffer", {kDeclBuffer}},
      {"tirx.BufferStore", {kStore}},
      {"tirx.SeqStmt", {kSeq}},
      {"tirx.Evaluate", {kEvaluate}},
      {"tirx.IfThenElse", {kIfThenElse}},
      {"tirx.For", {kFor}},
      {"tirx.While", {kWhile}},
      {"tirx.AssertStmt", {kAssert}},
      {"tirx.AttrStmt", {kAttr}},
      {"tirx.Return", {kReturn}},
      {"tirx.Break", {kBreak}},
      {"tirx.Continue", {kContinue}},
      {"s_tir.SBlockRealize", {kBlockRealize}},
      {"s_tir.SBlock", {kBlock}},
  };
  static std::deque<std::string> keys;
  for (int i = 0; i <= static_cast<int>(ExprKind::kLet); ++i) {
    const auto kind = static_cast<ExprKind>(i);
    release.nodes[keys.emplace_back("prim." + std::string(NameOf(kind)))] = {kExpr, kind};
  }
  // LLVM 22, as in the wheels.
  release.llvm_intrinsics = {
      {2, "llvm.acos"},    {15, "llvm.asin"},      {16, "llvm.assume"},   {17, "llvm.atan"},    {18, "llvm.atan2"},
      {26, "llvm.ceil"},   {32, "llvm.copysign"},  {70, "llvm.cos"},      {71, "llvm.cosh"},    {72, "llvm.ctlz"},
      {73, "llvm.ctpop"},  {95, "llvm.exp"},       {96, "llvm.exp10"},    {97, "llvm.exp2"},    {178, "llvm.fabs"},
      {180, "llvm.floor"}, {181, "llvm.fma"},      {182, "llvm.fmuladd"}, {217, "llvm.ldexp"},  {226, "llvm.log"},
      {227, "llvm.log10"}, {228, "llvm.log2"},     {247, "llvm.maxnum"},  {258, "llvm.minnum"}, {260, "llvm.nearbyint"},
      {295, "llvm.pow"},   {297, "llvm.prefetch"}, {321, "llvm.rint"},    {322, "llvm.round"},  {323, "llvm.roundeven"},
      {338, "llvm.sin"},   {341, "llvm.sinh"},     {348, "llvm.sqrt"},    {362, "llvm.tan"},    {363, "llvm.tanh"},
      {369, "llvm.trunc"},
  };
  return release;
}

}  // namespace

const Release* FindRelease(std::string_view version) {
  static const Release kTvm027 = Tvm027();
  return version.starts_with("0.27.") ? &kTvm027 : nullptr;
}

}  // namespace tircheck::ir::graph
