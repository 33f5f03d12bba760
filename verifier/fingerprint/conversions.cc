#include "verifier/fingerprint/conversions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "interpreter/operation.h"
#include "ir/equal.h"
#include "ir/print.h"
#include "ir/visitor.h"
#include "smt/float_bits.h"

namespace tircheck::verifier {
namespace {

using enum ir::ExprKind;
using interpreter::Operation;
using interpreter::Word;
using ir::Expr;
using ir::Type;
using Words = std::vector<Word>;

/// A float of this width or less has every value tried. A wider one has every value of its top bits tried, before Z3.
constexpr int kTriedBits = 16;
constexpr int kMostNodes = 256;

/// What one lane does, as an expression that smt::ProvesConversion takes.
class BitFunction {
 public:
  explicit BitFunction(int lanes) : lanes_(lanes) {}

  /// The float whose bits it reads.
  const Expr& source() const { return source_; }

  /// Null if `expr` does anything else.
  Expr Extract(const Expr& expr) {
    const Type type = expr->type.element();
    if (expr->type.lanes != lanes_ || !(type.is_integer() || type.is_bool()) || ++nodes_ > kMostNodes) return nullptr;
    if (const auto value = ir::AsInt(expr->kind == kBroadcast ? expr->operands[0] : expr))
      return ir::IntImm(type, interpreter::Wrap(type, *value));
    const bool reinterprets = ir::AsCall(expr, ir::Builtin::kReinterpret) != nullptr;
    if (reinterprets && (type.is_bool() || expr->operands[0]->type.is_bool())) return nullptr;
    if (reinterprets && expr->operands[0]->type.is_float()) return Bits(expr->operands[0], type);
    if (expr->kind > kSelect && !reinterprets && !ir::AsCall(expr, ir::Builtin::kIfThenElse)) return nullptr;
    std::vector<Expr> in;
    for (const Expr& operand : expr->operands) {
      if (!in.emplace_back(Extract(operand))) return nullptr;
    }
    if (reinterprets || expr->kind == kCast) return ir::Cast(type, in[0]);
    if (in.size() == 1) return ir::Binary(kBitwiseXor, in[0], ir::IntImm(type, interpreter::Wrap(type, -1)));
    return in.size() == 2 ? ir::Binary(expr->kind, in[0], in[1]) : ir::Select(in[0], in[1], in[2]);
  }

 private:
  Expr Bits(const Expr& value, Type type) {
    if (value->type.lanes != lanes_ || (source_ ? !ir::Equal(source_, value) : ir::HasEffects(value))) return nullptr;
    source_ = value;
    return ir::Cast(type, ir::NewVar("bits", Type::UInt(type.bits)));
  }

  int lanes_;
  int nodes_ = 0;
  Expr source_;
};

/// Empty if it is undefined for any of the inputs.
Words Evaluate(const Expr& expr, const Words& inputs) {
  if (expr->kind == kVar) return inputs;
  if (const auto value = ir::AsInt(expr)) return Words(inputs.size(), *value);
  std::vector<Words> in;
  for (const Expr& operand : expr->operands) {
    if (in.emplace_back(Evaluate(operand, inputs)).empty()) return {};
  }
  const Type operand = expr->operands[0]->type;
  const Operation operation = expr->kind == kCast     ? Operation::Cast(expr->type, operand)
                              : expr->kind == kSelect ? Operation::Select(expr->type)
                                                      : Operation::Binary(expr->kind, operand);
  in.resize(3);
  const bool faults =
      operation.kernel(operation, in[0].data(), in[1].data(), in[2].data(), static_cast<int>(inputs.size()));
  return faults ? Words() : std::move(in[0]);
}

bool ConvertsWhatIsTried(const Expr& function, Type from, Type to) {
  constexpr uint64_t kBatch = 256;
  const int tried = std::min<int>(from.bits, kTriedBits);
  const Operation cast = Operation::Cast(to, from);
  for (uint64_t first = 0; first < uint64_t{1} << tried; first += kBatch) {
    Words inputs;
    Words expected;
    for (uint64_t top = first; top < first + kBatch; ++top) {
      const uint64_t bits = top << (from.bits - tried);
      const Word x = interpreter::FromBits(from, bits);
      if (!std::isfinite(interpreter::ToReal(x))) continue;
      inputs.push_back(static_cast<Word>(bits));
      expected.push_back(*cast(x));
    }
    const Words results = Evaluate(function, inputs);
    const auto is_same = [&](Word bits, Word wanted) {
      const Word found = interpreter::FromBits(to, interpreter::Wrap(Type::UInt(to.bits), bits));
      return found == wanted || (std::isnan(interpreter::ToReal(found)) && std::isnan(interpreter::ToReal(wanted)));
    };
    if (!std::ranges::equal(results, expected, is_same)) return false;
  }
  return true;
}

}  // namespace

Expr RecogniseConversion(const Expr& expr) {
  if (!ir::AsCall(expr, ir::Builtin::kReinterpret) || !expr->type.is_float() || expr->operands[0]->type.is_bool())
    return nullptr;
  BitFunction bits(expr->type.lanes);
  const Expr function = bits.Extract(expr->operands[0]);
  if (!function || !bits.source()) return nullptr;
  const Type from = bits.source()->type.element();
  const Type to = expr->type.element();
  static thread_local std::unordered_map<std::string, bool> answers;
  const std::string shape = fmt::format("{} {} {}", ToString(from), ToString(to), ir::ToString(function));
  auto answer = answers.find(shape);
  if (answer == answers.end()) {
    const bool is_proved = ConvertsWhatIsTried(function, from, to) &&
                           (from.bits <= kTriedBits || smt::ProvesConversion(function, from, to));
    answer = answers.emplace(shape, is_proved).first;
  }
  return answer->second ? ir::Cast(expr->type, bits.source()) : nullptr;
}

}  // namespace tircheck::verifier
