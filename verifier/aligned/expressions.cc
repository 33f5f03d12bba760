// Expressions, one lane at a time. Integers are exact, and each operation notes what it needs to be defined. Floats
// are unknown functions of their operands.
#include <algorithm>

#include "interpreter/operation.h"
#include "ir/error.h"
#include "verifier/aligned/side.h"

namespace tircheck::verifier::aligned {
namespace {

using enum ir::ExprKind;
using enum Requirement::Kind;
using interpreter::Mix;
using interpreter::Operation;
using interpreter::Word;
using ir::Expr;
using ir::Type;
using smt::Interval;

/// Keys of Common::Opaque.
enum Key : uint8_t { kNegativeZero = 1, kChoice, kDefined };

Polynomial Compare(smt::Terms& terms, ir::ExprKind kind, const Polynomial& a, const Polynomial& b) {
  if (kind == kEQ || kind == kNE) return kind == kEQ ? terms.Equal(a, b) : terms.Not(terms.Equal(a, b));
  return terms.AtLeastZero((kind >= kGT ? a - b : b - a) - (kind == kLT || kind == kGT ? 1 : 0));
}

}  // namespace

void Side::Note(Requirement::Kind kind, Polynomial what, const Taint& taint) {
  if (what == 1) return;
  Requirement requirement{kind, std::move(what), {guard_.lazy, guard_.eager, Union(guard_.taint, taint)}};
  is_after_ ? ledger_.Owe(std::move(requirement)) : ledger_.Give(std::move(requirement));
}

const Side::Binding* Side::Find(const void* node) const {
  const Binding* binding = bindings_.Find(node);
  return binding && binding->call == context().call ? binding : nullptr;
}

void Side::Define(const ir::Var& var, Value value) { bindings_.Define(var.get(), {context().call, std::move(value)}); }

Polynomial Side::LaneOf(Type type) {
  if (type.is_scalar()) return 0;
  if (context().lanes != 0) ledger_.Fail("a vector stands in a loop that became one");
  return common_.Lane(type.lanes);
}

Value Side::Lookup(const Expr& var, const Polynomial& lane) {
  if (const Binding* binding = Find(var.get())) {
    if (!var->type.is_scalar() && lane != common_.Lane(var->type.lanes)) ledger_.Fail("a vector variable is shuffled");
    return binding->value;
  }
  const auto free = common_.free_vars.find(var->As<ir::VarNode>()->name);
  if (free == common_.free_vars.end() || free->second.first != var->type) ledger_.Fail("a variable has no value here");
  return free->second.second;
}

Polynomial Side::Index(const Expr& expr, const Polynomial& lane) {
  Value value = Evaluate(expr, lane);
  if (value.memory || expr->type.is_float()) ledger_.Fail("an index is not an integer");
  for (const int atom : value.taint) Note(kInitialised, Polynomial::Of({atom}));
  return std::move(value.number);
}

Polynomial Side::Condition(const Expr& expr) {
  return Index(expr->type.is_bool() ? expr : ir::Cast(Type::Bool(), expr));
}

Value Side::Literal(Type type, Word word) {
  if (type.is_float() && word == INT64_MIN) return {terms_.Function(kNegativeZero, {}, Interval::Of(type))};
  if (word == INT64_MIN || (word < 0 && type == Type::UInt(64))) throw Unsupported("a coefficient beyond 64 bits");
  return {word};
}

Value Side::Uninterpreted(const Operation& op, std::vector<Value> in) {
  const auto is_known = [](const Value& value) { return value.number.AsConstant() && value.taint.empty(); };
  if (std::ranges::all_of(in, is_known)) {
    const auto word = [&](size_t i) { return i < in.size() ? in[i].number.constant() : 0; };
    const std::optional<Word> result = op(word(0), word(1), word(2));
    Note(kHolds, result ? 1 : 0);
    return Literal(op.result, result.value_or(0));
  }
  const bool commutes = op.kind == kAdd || op.kind == kMul || op.kind == kEQ || op.kind == kNE;
  if (op.kind == kGT || op.kind == kGE || (commutes && in[1].number < in[0].number)) std::swap(in[0], in[1]);
  const ir::ExprKind kind = op.kind == kGT ? kLT : op.kind == kGE ? kLE : op.kind;
  const uint64_t key =
      Mix(static_cast<uint64_t>(kind), static_cast<uint64_t>(op.builtin), KeyOf(op.result), KeyOf(op.operand));
  // The bits of a load are one atom on both sides already.
  const bool has_integers = !op.operand.is_float() && !op.is_call(ir::Builtin::kReinterpret);
  Value result = common_.Opaque(is_after_, key, in, Interval::Of(op.result), has_integers);
  if ((op.kind == kCast && op.result.is_integer()) || op.is_call(ir::Builtin::kClz))
    Note(kHolds, terms_.NonZero(terms_.Function(kDefined, {result.number}, {0, 1})), result.taint);
  if (op.result.is_bool()) result.number = terms_.NonZero(result.number);
  return result;
}

smt::Terms::Division Side::Truncate(const Polynomial& a, const Polynomial& b) {
  smt::Terms::Division down = terms_.Divide(a, b);
  const Polynomial a_is_up = terms_.AtLeastZero(a);
  const Polynomial b_is_up = terms_.AtLeastZero(b);
  if (terms_.Implies(terms_.All(a_is_up, b_is_up))) return down;
  const Polynomial differ =
      terms_.Any(terms_.All(a_is_up, terms_.Not(b_is_up)), terms_.All(terms_.Not(a_is_up), b_is_up));
  const Polynomial rounds_up = terms_.All(differ, terms_.NonZero(down.remainder));
  truncated_ = {down, b};
  return {down.quotient + rounds_up, down.remainder - rounds_up * b};
}

/// LowerIntrin writes a division that rounds down as one that truncates, and a correction. Proving that once, here,
/// spares proving it in each address.
Polynomial Side::AsFloor(Polynomial value) {
  if (!truncated_) return value;
  const auto& [down, divisor] = *truncated_;
  for (const Polynomial& candidate : {down.quotient, down.remainder}) {
    // A division by zero has no value to get right.
    if (terms_.Proves(terms_.Any(terms_.Equal(divisor, 0), terms_.Equal(value, candidate)))) return candidate;
  }
  return value;
}

Value Side::Arithmetic(ir::ExprKind kind, Type type, const Value& first, const Value& second) {
  if (type.is_float()) return Uninterpreted(Operation::Binary(kind, type), {first, second});
  const Polynomial& a = first.number;
  const Polynomial& b = second.number;
  Taint taint = Union(first.taint, second.taint);
  if (first.memory != second.memory) {
    const Value& other = first.memory ? second : first;
    if ((kind != kEQ && kind != kNE) || other.memory || other.number != 0) ledger_.Fail("pointers are compared");
    return {kind == kNE ? 1 : 0};
  }
  if (ir::IsComparison(kind)) return {Compare(terms_, kind, a, b), std::move(taint)};
  if (type.is_bool()) {
    if (kind < kBitwiseAnd) ledger_.Fail("it does arithmetic on bools");
    return {kind == kBitwiseAnd  ? terms_.All(a, b)
            : kind == kBitwiseOr ? terms_.Any(a, b)
                                 : Compare(terms_, kNE, a, b),
            std::move(taint)};
  }
  const auto fitting = [&](Polynomial exact) {
    if (!type.traps()) return terms_.Wrap(type, exact);
    Note(kFits, terms_.Within(exact, Interval::Of(type)), taint);
    return exact;
  };
  Polynomial result;
  if (kind <= kMul) {
    result = fitting(kind == kAdd ? AsFloor(a + b) : kind == kSub ? a - b : a * b);
  } else if (kind <= kFloorMod) {
    Note(kHolds, terms_.NonZero(b), taint);
    const auto [quotient, remainder] = kind >= kFloorDiv ? terms_.Divide(a, b) : Truncate(a, b);
    if (type.traps() && terms_.Range(b).Holds({-1, -1}))
      Note(kHolds, terms_.Any(terms_.NonZero(b + 1), terms_.Within(a, {.low = -smt::Wide{type.highest()}})), taint);
    result = kind == kMod || kind == kFloorMod ? remainder : type.traps() ? quotient : terms_.Wrap(type, quotient);
  } else if (kind == kMin || kind == kMax) {
    result = kind == kMin ? terms_.Min(a, b) : terms_.Max(a, b);
  } else if (kind == kLShift || kind == kRShift) {
    Note(kHolds, terms_.Within(b, {0, type.bits - 1}), taint);
    if (kind == kRShift && b == type.bits - 1 && type.is_signed())
      return {terms_.AtLeastZero(Polynomial(-1) - a) * -1, std::move(taint)};
    const Polynomial scale = terms_.PowerOfTwo(b);
    result = kind == kLShift ? terms_.Wrap(type, a * scale) : terms_.Divide(a, scale).quotient;
  } else {
    result = terms_.Bits(kind, a, b);
  }
  return {std::move(result), std::move(taint)};
}

Value Side::Cast(Type to, Type from, const Value& value) {
  to = to.element();
  from = from.element();
  if (to == from) return value;
  if (value.memory || to.is_handle() || from.is_handle()) ledger_.Fail("a pointer is turned into a number");
  if (to.code == ir::TypeCode::kFloat && to.code == from.code && !value.number.AsConstant()) {
    if (const Value* source = common_.SourceOf(to, value)) return *source;
    Value result = Uninterpreted(Operation::Cast(to, from), {value});
    if (from.bits < to.bits) common_.NoteSource(result, from, value);
    return result;
  }
  // The width of an integer makes no difference to the float that it becomes.
  if (to.is_float() || from.is_float())
    return Uninterpreted(Operation::Cast(to, from.is_float() || from == Type::UInt(64) ? from : Type::Int(64)),
                         {value});
  return {to.is_bool() ? terms_.NonZero(value.number) : terms_.Wrap(to, value.number), value.taint};
}

Value Side::Reinterpret(Type to, Type from, const Value& value) {
  to = to.element();
  from = from.element();
  if (to == from || (to.is_handle() && value.number == 0)) return value;
  if (to.is_handle() || from.is_handle() || value.memory) ledger_.Fail("a pointer is turned into a number");
  if (to.is_integer() && from.is_integer() && to.bits == from.bits) return {terms_.Wrap(to, value.number), value.taint};
  if (to.bits != from.bits || to.is_bool() || from.is_bool() || value.number.AsConstant())
    return Uninterpreted(Operation::Reinterpret(to, from), {value});
  if (const Value* source = common_.SourceOf(to, value)) return *source;
  Value result = Uninterpreted(Operation::Reinterpret(to, from), {value});
  common_.NoteSource(result, from, value);
  return result;
}

Value Side::Choose(Type type, const Value& condition, const Value& a, const Value& b) {
  if (const auto known = condition.number.AsConstant()) {
    const Value& chosen = *known != 0 ? a : b;
    return {chosen.number, Union(chosen.taint, condition.taint), chosen.memory};
  }
  if (type.is_handle()) ledger_.Fail("a pointer is chosen");
  ledger_.choices.push_back(condition.number);
  const Value opposite{terms_.Not(condition.number), condition.taint};
  const bool is_clean = condition.taint.empty() && a.taint.empty() && b.taint.empty();
  Value whole;
  // Which operands make it poison depends on the condition, so it is an atom of its own for that purpose.
  if (type.is_float() || !is_clean) {
    const std::array operands =
        opposite.number < condition.number ? std::array{opposite, b, a} : std::array{condition, a, b};
    whole = common_.Opaque(is_after_, kChoice, operands, Interval::Of(Type::Float(64)), true);
  }
  if (type.is_bool()) {
    whole.number = a.number == 1 ? terms_.Any(condition.number, b.number)
                   : b.number == 0
                       ? terms_.All(condition.number, a.number)
                       : terms_.Any(terms_.All(condition.number, a.number), terms_.All(opposite.number, b.number));
  } else if (!type.is_float()) {
    whole.number = AsFloor(terms_.Select(condition.number, a.number, b.number));
  }
  return whole;
}

Value Side::Guarded(const Value& condition, bool is_lazy, const Expr& expr, const Polynomial& lane) {
  if (is_lazy && condition.number == 0) return {};
  const Guard outer = guard_;
  guard_ = {terms_.All(outer.lazy, condition.number), is_lazy ? terms_.All(outer.eager, condition.number) : outer.eager,
            Union(outer.taint, condition.taint)};
  const smt::Terms::Scope scope(terms_);
  if (is_lazy) terms_.Assume(condition.number);
  const auto truncated = truncated_;
  Value value = Evaluate(expr, lane);
  guard_ = outer;
  truncated_ = truncated;
  return value;
}

Value Side::EvaluateChoice(const Expr& expr, const Polynomial& lane) {
  const std::vector<Expr>& in = expr->operands;
  const bool is_lazy = expr->kind == kCall || (context().reading && expr->type.is_scalar());
  Value yes = Evaluate(in[0], lane);
  if (!in[0]->type.is_bool()) ledger_.Fail("a condition is not a bool");
  Value no{terms_.Not(yes.number), yes.taint};
  if (expr->kind == kAnd || expr->kind == kOr) {
    const Value& needed = expr->kind == kAnd ? yes : no;
    if (needed.taint.empty()) {
      const Value other = Guarded(needed, is_lazy, in[1], lane);
      return expr->kind == kAnd ? Choose(expr->type, yes, other, {0}) : Choose(expr->type, yes, {1}, other);
    }
    // After poison the second operand is evaluated too, and may settle it.
    const uint64_t key = Mix(kChoice, static_cast<uint64_t>(expr->kind));
    const Value runs = common_.Opaque(is_after_, key, {&needed, 1}, {0, 1}, true);
    const Value other = Guarded({terms_.NonZero(runs.number)}, is_lazy, in[1], lane);
    return {expr->kind == kAnd ? terms_.All(yes.number, other.number) : terms_.Any(yes.number, other.number),
            common_.Opaque(is_after_, key, std::array{yes, other}, {0, 1}, true).taint};
  }
  if (const bool holds = terms_.Implies(yes.number); holds || terms_.Implies(no.number)) {
    yes.number = holds ? 1 : 0;
    no.number = holds ? 0 : 1;
  }
  const Value a = Guarded(yes, is_lazy, in[1], lane);
  return Choose(expr->type, yes, a, Guarded(no, is_lazy, in[2], lane));
}

Value Side::EvaluateShuffle(const Expr& expr, const Polynomial& lane) {
  const std::vector<int>& picks = expr->As<ir::ShuffleNode>()->picks;
  // Every lane of an operand is evaluated, picked or not.
  for (const Expr& vector : expr->operands) Evaluate(vector, LaneOf(vector->type));
  Value result;
  for (size_t k = 0; k < picks.size(); ++k) {
    int pick = picks[k];
    auto vector = expr->operands.begin();
    for (; pick >= (*vector)->type.lanes; ++vector) pick -= (*vector)->type.lanes;
    const Value picked = Evaluate(*vector, pick);
    result =
        k == 0 ? picked : Choose(expr->type.element(), {terms_.Equal(lane, static_cast<int64_t>(k))}, picked, result);
  }
  return result;
}

Value Side::Evaluate(const Expr& expr, const Polynomial& lane) {
  const std::vector<Expr>& in = expr->operands;
  const Type type = expr->type.element();
  switch (expr->kind) {
    case kIntImm:
      return Literal(type, interpreter::Wrap(type, expr->As<ir::IntImmNode>()->value));
    case kFloatImm:
      return Literal(type, interpreter::FromNumber(type, expr->As<ir::FloatImmNode>()->value));
    case kStringImm:
      return {.memory = &common_.storage.Add({Memory::Kind::kString, expr->As<ir::StringImmNode>()->value})};
    case kVar:
      return Lookup(expr, lane);
    case kLoad:
      return Load(expr->As<ir::AccessNode>()->access, expr->type.is_scalar() ? 0 : lane);
    case kAddressOf:
      return AddressOf(expr->As<ir::AccessNode>()->access, 0);
    case kBufferData:
      return ViewOf(expr->As<ir::BufferRefNode>()->buffer).pointer;
    case kBuffer:
      ledger_.Fail("a buffer is passed as a tensor");
    case kCall:
      return ir::AsCall(expr, ir::Builtin::kIfThenElse) ? EvaluateChoice(expr, lane) : EvaluateCall(expr, lane);
    case kAnd:
    case kOr:
    case kSelect:
      return EvaluateChoice(expr, lane);
    case kNot:
    case kBitwiseNot: {
      Value value = Evaluate(in[0], lane);
      value.number =
          type.is_bool() ? terms_.Not(value.number) : Literal(type, interpreter::Wrap(type, -1)).number - value.number;
      return value;
    }
    case kCast:
      return Cast(type, in[0]->type, Evaluate(in[0], lane));
    case kBroadcast:
      return Evaluate(in[0]);
    case kRamp: {
      const Value base = Evaluate(in[0]);
      return Arithmetic(kAdd, type, base, Arithmetic(kMul, type, Cast(type, Type::Int(64), {lane}), Evaluate(in[1])));
    }
    case kShuffle:
      return EvaluateShuffle(expr, expr->type.is_scalar() ? 0 : lane);
    case kLet: {
      const Bindings::Scope scope(bindings_);
      Define(ir::AsVar(in[0]), Evaluate(in[1], LaneOf(in[1]->type)));
      return Evaluate(in[2], lane);
    }
    default: {
      const Value a = Evaluate(in[0], lane);
      return Arithmetic(expr->kind, in[0]->type.element(), a, Evaluate(in[1], lane));
    }
  }
}

}  // namespace tircheck::verifier::aligned
