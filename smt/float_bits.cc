#include "smt/float_bits.h"

#include "ir/float_format.h"
#include "smt/query_log.h"
#include "smt/z3_library.h"

namespace tircheck::smt {
namespace {

using enum ir::ExprKind;
using ir::Type;

constexpr unsigned kResourceLimit = 5'000'000;

unsigned WidthOf(Type type) { return type.is_bool() ? 1 : type.bits; }

z3::expr Resized(const z3::expr& value, bool is_signed, unsigned width) {
  const unsigned own = value.get_sort().bv_size();
  return width <= own ? value.extract(width - 1, 0)
         : is_signed  ? z3::sext(value, width - own)
                      : z3::zext(value, width - own);
}

class BitEncoder {
 public:
  explicit BitEncoder(const z3::expr& input) : z3_(input.ctx()), input_(input), defined_(z3_.bool_val(true)) {}

  /// That all that was encoded is defined.
  const z3::expr& defined() const { return defined_; }

  z3::expr Encode(const ir::Expr& expr) {
    const std::vector<ir::Expr>& in = expr->operands;
    const unsigned width = WidthOf(expr->type);
    if (const auto value = ir::AsInt(expr)) return Resized(z3_.bv_val(*value, 64), false, width);
    if (expr->kind == kVar) return input_;
    const z3::expr a = Encode(in[0]);
    if (expr->kind == kCast) return expr->type.is_bool() ? Truth(a != 0) : Resized(a, in[0]->type.is_signed(), width);
    const z3::expr b = Encode(in[1]);
    if (expr->kind == kSelect) return z3::ite(a != 0, b, Encode(in[2]));
    if (expr->kind <= kMul && expr->type.traps()) {
      const z3::expr exact = Apply(expr->kind, true, z3::sext(a, width), z3::sext(b, width));
      defined_ = defined_ && exact == z3::sext(exact.extract(width - 1, 0), width);
    }
    if (expr->kind == kLShift || expr->kind == kRShift)
      defined_ = defined_ && z3::ult(Resized(b, expr->type.is_signed(), 64), expr->type.bits);
    return Apply(expr->kind, in[0]->type.is_signed(), a, b);
  }

 private:
  z3::expr Truth(const z3::expr& test) { return z3::ite(test, z3_.bv_val(1, 1), z3_.bv_val(0, 1)); }

  z3::expr Apply(ir::ExprKind kind, bool is_signed, const z3::expr& a, const z3::expr& b) {
    const z3::expr is_less = is_signed ? z3::slt(a, b) : z3::ult(a, b);
    // clang-format off
    switch (kind) {
      case kAdd: return a + b;
      case kSub: return a - b;
      case kMul: return a * b;
      case kMin: return z3::ite(is_less, a, b);
      case kMax: return z3::ite(is_less, b, a);
      case kLShift: return z3::shl(a, b);
      case kRShift: return is_signed ? z3::ashr(a, b) : z3::lshr(a, b);
      case kBitwiseAnd: case kAnd: return a & b;
      case kBitwiseOr: case kOr: return a | b;
      case kBitwiseXor: return a ^ b;
      case kEQ: return Truth(a == b);
      case kNE: return Truth(a != b);
      case kLT: return Truth(is_less);
      case kLE: return Truth(is_less || a == b);
      case kGT: return Truth(!is_less && a != b);
      case kGE: return Truth(!is_less);
      default: break;
    }
    // clang-format on
    defined_ = z3_.bool_val(false);
    return a;
  }

  z3::context& z3_;
  z3::expr input_;
  z3::expr defined_;
};

z3::sort SortOf(z3::context& context, Type type) {
  const ir::FloatFormat& format = ir::FormatOf(type);
  return context.fpa_sort(format.exponent_bits, format.mantissa_bits + 1);
}

}  // namespace

bool ProvesConversion(const ir::Expr& function, Type from, Type to) {
  const auto is_ieee = [](Type type) { return ir::FormatOf(type).special == ir::FloatFormat::Special::kIeee; };
  if (!is_ieee(from) || !is_ieee(to)) return false;
  // Callers remember answers, so in a shared context later searches would depend on which pairs a thread had met.
  z3::context context;
  context.set_rounding_mode(z3::RNE);
  const z3::expr input = context.bv_const("bits", from.bits);
  const z3::expr x = input.mk_from_ieee_bv(SortOf(context, from));
  BitEncoder encoder(input);
  const z3::expr found = encoder.Encode(function).mk_from_ieee_bv(SortOf(context, to));
  z3::solver solver(context, "QF_FPBV");
  solver.set("rlimit", kResourceLimit);
  solver.add(!x.mk_is_nan() && !x.mk_is_inf());
  // This equality is not IEEE's: it tells the two zeros apart.
  solver.add(!(encoder.defined() && found == z3::fpa_to_fpa(x, SortOf(context, to))));
  const z3::check_result result = solver.check();
  const char* answer = result == z3::sat ? "sat" : result == z3::unsat ? "unsat" : "unknown";
  if (LogsQueries()) LogQuery(answer, solver.to_smt2(answer));
  return result == z3::unsat;
}

}  // namespace tircheck::smt
