#include "ir/script/expr_printer.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

#include "ir/arithmetic.h"
#include "ir/script/functions.h"
#include "ir/script/operators.h"
#include "ir/text.h"

namespace tircheck::ir::script {
namespace {

using enum ExprKind;

constexpr int kNotPrecedence = 3;
constexpr int kSignPrecedence = 11;

int Precedence(ExprKind kind) {
  static constexpr std::array kBinary{9, 9, 10, 10, 0, 10, 10, 0, 0, 8, 8, 7, 5, 6, 4, 4, 4, 4, 4, 4, 2, 1};
  return kBinary[static_cast<size_t>(kind)];
}

std::optional<double> LiteralValue(const Expr& expr) {
  if (const auto* real = expr->As<FloatImmNode>()) return real->value;
  const auto integer = AsInt(expr);
  return integer ? std::optional(static_cast<double>(*integer)) : std::nullopt;
}

bool WouldFold(const ExprNode& expr) {
  const auto a = LiteralValue(expr.operands[0]);
  const auto b = LiteralValue(expr.operands[1]);
  if (a && b) return true;
  if (expr.kind == kAdd || expr.kind == kSub) return (a == 0 && expr.kind == kAdd) || b == 0;
  if (expr.kind == kLShift || expr.kind == kRShift) return b && (*b <= 0 || *b >= expr.type.bits);
  return expr.kind <= kFloorMod && (a == 0 || b == 0 || b == 1 || (a == 1 && expr.kind == kMul));
}

std::string PrintReal(double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"";
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string PrintInt(const IntImmNode& literal) {
  if (literal.type == Type::Int(32)) return std::to_string(literal.value);
  if (literal.type.is_bool()) return literal.value != 0 ? "T.bool(True)" : "T.bool(False)";
  const bool has_constructor = literal.type.bits >= 8 && std::has_single_bit(literal.type.bits);
  if (has_constructor && (literal.type.is_signed() || literal.value >= 0)) {
    return fmt::format("T.{}({})", ToString(literal.type), literal.value);
  }
  return fmt::format(
      "T.IntImm(\"{}\", {})", ToString(literal.type),
      literal.type.is_signed() ? std::to_string(literal.value) : std::to_string(static_cast<uint64_t>(literal.value)));
}

std::string Dtype(Type type, const Pointee& pointee = {}) {
  if (!type.is_handle()) return Quote(ToString(type));
  return (pointee.type.is_void() ? "T.handle()" : PrintType(type, pointee)) + ".ty";
}

}  // namespace

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c >= 0 && c < ' ' ? fmt::format("\\x{:02x}", int{c}) : std::string(1, c);
  }
  return quoted + '"';
}

std::string PrintType(Type type, const Pointee& pointee) {
  if (!type.is_handle() || pointee.type.is_void()) return "T." + ToString(type);
  return fmt::format("T.handle({}, {})", Quote(ToString(pointee.type)), Quote(pointee.scope));
}

std::string ExprPrinter::PrintList(const std::vector<Expr>& exprs) {
  return Join(exprs, ", ", [&](const Expr& expr) { return Print(expr); });
}

std::string ExprPrinter::Print(const Access& access) {
  return fmt::format("{}[{}]", NameOf(access.buffer), access.indices.empty() ? "()" : PrintList(access.indices));
}

std::string ExprPrinter::PrintStop(const Range& range) { return Print(Sum(range.min, range.extent)); }

std::string ExprPrinter::Print(const Region& region) {
  const std::string ranges = Join(region.ranges, ", ", [&](const Range& range) {
    return AsInt(range.extent) == 1 ? Print(range.min) : Print(range.min) + ":" + PrintStop(range);
  });
  return fmt::format("{}[{}]", NameOf(region.buffer), region.ranges.empty() ? "()" : ranges);
}

std::string ExprPrinter::Print(const Annotation& annotation) {
  using A = Annotation::Kind;
  const auto entries = [&] {
    return Join(annotation.items, ", ", [&](const auto& entry) {
      return (annotation.kind == A::kList ? "" : Quote(entry.first) + ": ") + Print(entry.second);
    });
  };
  switch (annotation.kind) {
    case A::kNone:
      return "None";
    case A::kBool:
      return AsInt(annotation.value) != 0 ? "True" : "False";
    case A::kInt:
      return std::to_string(AsInt(annotation.value).value_or(0));
    case A::kFloat:
      return PrintReal(LiteralValue(annotation.value).value_or(0));
    case A::kList:
      return "[" + entries() + "]";
    case A::kMap:
      return "{" + entries() + "}";
    case A::kTarget:
      return "T.target({" + entries() + "})";
    default:
      return Print(annotation.value);
  }
}

std::string ExprPrinter::PrintBinary(const ExprNode& expr, int context) {
  const bool is_logic = expr.kind == kAnd || expr.kind == kOr;
  const bool is_plain =
      !WouldFold(expr) && !(expr.kind == kDiv && !expr.type.is_float()) && !(is_logic && !expr.type.is_scalar());
  if (!is_plain || SymbolOf(expr.kind).empty()) {
    const std::string_view name = !is_plain           ? ir::NameOf(expr.kind)
                                  : expr.kind == kMin ? "min"
                                  : expr.kind == kMax ? "max"
                                                      : "truncmod";
    return fmt::format("T.{}({})", name, PrintList(expr.operands));
  }
  const int own = Precedence(expr.kind);
  const std::string left = Print(expr.operands[0], IsComparison(expr.kind) ? own + 1 : own);
  const std::string text = fmt::format("{} {} {}", left, SymbolOf(expr.kind), Print(expr.operands[1], own + 1));
  return own < context ? "(" + text + ")" : text;
}

std::string ExprPrinter::PrintCall(const CallNode& call) {
  std::string arguments = PrintList(call.operands);
  if (call.builtin == Builtin::kFunction) return fmt::format("{}({})", NameOfFunction(call.callee), arguments);
  const BuiltinInfo& info = InfoOf(call.builtin);
  const std::string separator = arguments.empty() ? "" : ", ";
  if (call.builtin == Builtin::kCallKernel) {
    std::string tags = Quote(call.callee);
    for (size_t at = tags.find(','); at != std::string::npos; at = tags.find(',', at + 2))
      tags.replace(at, 1, "\", \"");
    return fmt::format("T.call_ffi_kernel({}, launch_params=[{}], ret_ty={})", arguments,
                       call.callee.empty() ? "" : tags, Dtype(call.type));
  }
  // These helpers fold a literal argument, refuse pointers, or give the call a type that is not its own.
  const bool folds =
      !call.operands.empty() && LiteralValue(call.operands[0]) &&
      (call.builtin == Builtin::kIfThenElse || call.builtin == Builtin::kLikely || IsFloatMath(call.builtin));
  const bool expands =
      call.builtin == Builtin::kIsInf || call.builtin == Builtin::kIsFinite || call.builtin == Builtin::kFma;
  const bool chooses_pointer = call.builtin == Builtin::kIfThenElse && call.type.is_handle();
  // TVM's own parser does not take these as its printer writes them.
  const bool lacks_helper = (call.builtin >= Builtin::kDp4a && call.builtin <= Builtin::kMmaStore) ||
                            call.builtin == Builtin::kLdmatrix || call.builtin >= Builtin::kCudaActiveMask;
  if (folds || expands || chooses_pointer || (lacks_helper && is_for_tvm() && call.builtin < Builtin::kCallExtern) ||
      (info.result == ResultRule::kInt32 && call.type != Type::Int(32))) {
    const bool is_prim = call.builtin == Builtin::kIfThenElse || call.builtin == Builtin::kLikely ||
                         call.builtin == Builtin::kCeil || call.builtin == Builtin::kLog2;
    return fmt::format("T.call_intrin({}, \"{}.{}\"{}{})", Dtype(call.type, call.pointee), is_prim ? "prim" : "tirx",
                       info.name, separator, arguments);
  }
  if (info.result == ResultRule::kLeadingDtype) arguments = Dtype(call.type, call.pointee) + separator + arguments;
  if (info.result == ResultRule::kTrailingDtype) arguments += separator + Dtype(call.type, call.pointee);
  return fmt::format("T.{}({})", ScriptName(call.builtin), arguments);
}

std::string ExprPrinter::Print(const Expr& expr, int context) {
  if (IsBinary(expr->kind)) return PrintBinary(*expr, context);
  const std::vector<Expr>& in = expr->operands;
  const auto prefixed = [&](std::string_view symbol, int own) {
    if (LiteralValue(in[0])) return fmt::format("T.{}({})", ir::NameOf(expr->kind), Print(in[0]));
    return fmt::format(fmt::runtime(own < context ? "({}{})" : "{}{}"), symbol, Print(in[0], own));
  };
  switch (expr->kind) {
    case kNot:
      return prefixed("not ", kNotPrecedence);
    case kBitwiseNot:
      return prefixed("~", kSignPrecedence);
    case kCast:
      return fmt::format("T.Cast({}, {})", Dtype(expr->type), Print(in[0]));
    case kSelect:
      return fmt::format("T.Select({})", PrintList(in));
    case kRamp:
    case kBroadcast:
      return fmt::format("T.{}({}, {})", ir::NameOf(expr->kind), PrintList(in), expr->type.lanes);
    case kShuffle:
      return fmt::format("T.Shuffle([{}], [{}])", PrintList(in),
                         Join(expr->As<ShuffleNode>()->picks, ", ", [](int pick) { return std::to_string(pick); }));
    case kLet:
      return fmt::format("T.Let({}, where={{{}: {}}})", Print(in[2]), Print(in[0]), Print(in[1]));
    case kIntImm:
      return PrintInt(*expr->As<IntImmNode>());
    case kFloatImm:
      return fmt::format("T.{}({})", ToString(expr->type), PrintReal(expr->As<FloatImmNode>()->value));
    case kStringImm:
      return Quote(expr->As<StringImmNode>()->value);
    case kVar:
      return NameOf(AsVar(expr));
    case kLoad: {
      const Access& access = expr->As<AccessNode>()->access;
      if (!access.mask) return Print(access);
      return fmt::format("T.masked_load({}, {}, {}, {})", Dtype(expr->type), NameOf(access.buffer),
                         PrintList(access.indices), Print(access.mask));
    }
    case kAddressOf:
      return fmt::format("T.address_of({})", Print(expr->As<AccessNode>()->access));
    case kBufferData:
      return NameOf(expr->As<BufferRefNode>()->buffer) + ".data";
    case kBuffer:
      return NameOf(expr->As<BufferRefNode>()->buffer);
    default:
      return PrintCall(*expr->As<CallNode>());
  }
}

}  // namespace tircheck::ir::script
