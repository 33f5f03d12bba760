#include "interpreter/symbolic/symbolic_domain.h"

#include <algorithm>

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;

TIRCHECK_LANE_LOOP int CountSymbols(const Word* a, const Word* b, const Word* c, int count) {
  Word found = 0;
  for (int i = 0; i < count; ++i) found += Word{IsSymbol(a[i])} | Word{IsSymbol(b[i])} | Word{IsSymbol(c[i])};
  return static_cast<int>(found);
}

uint64_t Fold(uint64_t x, uint64_t y) {
  const unsigned __int128 product = static_cast<unsigned __int128>(x) * y;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

bool Chooses(const Operation& op) { return op.kind == kSelect || op.kind == kAnd || op.kind == kOr; }
bool Divides(const Operation& op) { return op.kind >= kDiv && op.kind <= kFloorMod && !op.operand.is_float(); }
bool Shifts(const Operation& op) { return op.kind == kLShift || op.kind == kRShift; }

/// The operand, from 0 to 2, that a choice gives whatever its symbols stand for. -1 if there is none.
int Decide(const Operation& op, Word a, Word b) {
  if (op.kind == kSelect) return IsSymbol(a) ? -1 : a != 0 ? 1 : 2;
  const Word decisive = op.kind == kOr ? 1 : 0;
  if (a == decisive || b == 1 - decisive) return 0;
  return b == decisive || a == 1 - decisive ? 1 : -1;
}

}  // namespace

uint64_t SymbolicDomain::KeyOf(const Operation& op) const {
  const auto code = [](ir::Type type) { return static_cast<uint64_t>(type.code) << 8 | type.bits; };
  const ir::ExprKind kind = op.kind == kGT ? kLT : op.kind == kGE ? kLE : op.kind;
  return Mix(seed_, static_cast<uint64_t>(kind) << 8 | static_cast<uint64_t>(op.builtin),
             code(op.result) << 16 | code(op.operand));
}

void SymbolicDomain::Hash(const Operation& op, Word* a, const Word* b, const Word* c, int count) const {
  const bool commutes = op.kind == kAdd || op.kind == kMul || (op.kind >= kBitwiseAnd && op.kind <= kNE) ||
                        op.kind == kAnd || op.kind == kOr ||
                        ((op.kind == kMin || op.kind == kMax) && !op.operand.is_float());
  uint64_t left = KeyOf(op);
  uint64_t right = commutes ? left : Mix(left, 1);
  if (op.kind == kGT || op.kind == kGE) std::swap(left, right);
  if (!b) {
    for (int i = 0; i < count; ++i) a[i] = ToSymbol(Fold(a[i] ^ left, right));
  } else if (!c) {
    for (int i = 0; i < count; ++i) a[i] = ToSymbol(Fold(a[i] ^ left, b[i] ^ right));
  } else {
    for (int i = 0; i < count; ++i) a[i] = ToSymbol(Mix(Fold(a[i] ^ left, b[i] ^ right), c[i]));
  }
}

bool SymbolicDomain::IsPartial(const Operation& op, Word b) {
  if (op.kind == kCast) return op.operand.is_float() && op.result.is_integer();
  if (op.kind <= kMul) return op.operand.traps();
  return op.is_call(ir::Builtin::kClz) || ((Divides(op) || Shifts(op)) && (IsSymbol(b) || b == -1));
}

bool SymbolicDomain::Apply(const Operation& op, Data& a, const Data* b, const Data* c) {
  risks_.clear();
  const int symbols = CountSymbols(a.plane(), (b ? b : &a)->plane(), (c ? c : &a)->plane(), a.size());
  const bool has_poison = a.may_be_poison || (b && b->may_be_poison) || (c && c->may_be_poison);
  if (symbols < a.size() || has_poison || Chooses(op) || Divides(op) || Shifts(op)) return ApplyToMixed(op, a, b, c);
  Combine(op, a, b, c);
  return false;
}

bool SymbolicDomain::ApplyToMixed(const Operation& op, Data& a, const Data* b, const Data* c) {
  first_operand_.Assign(a);
  plain_.Assign(a);
  Domain::Apply(op, plain_, b, c);
  Combine(op, a, b, c);
  const std::array<const Data*, 3> operands{&first_operand_, b ? b : &first_operand_, c ? c : &first_operand_};
  const bool chooses = Chooses(op);
  const bool checks_second = Divides(op) || Shifts(op);
  bool faulted = false;
  a.may_be_poison = false;
  for (int i = 0; i < a.size(); ++i) {
    const Word x = operands[0]->plane()[i];
    const Word y = operands[1]->plane()[i];
    const Word z = operands[2]->plane()[i];
    const bool has_poison = IsPoison(x) || IsPoison(y) || IsPoison(z);
    Word& result = a.plane()[i];
    const int chosen = chooses && !(op.kind == kSelect && IsPoison(x)) ? Decide(op, x, y) : -1;
    if (chosen >= 0) {
      a.Set(i, operands[chosen]->Get(i));
    } else if (has_poison ? !chooses : !(IsSymbol(x) || IsSymbol(y) || IsSymbol(z))) {
      result = plain_.plane()[i];
      if (IsSymbol(result)) throw NeedsValue("a constant that looks like a hash");
    } else if (has_poison || (checks_second && !IsSymbol(y) && !op(1, y))) {
      // Whether a choice is poison depends on the input, which no one word can say.
      result = kFaulted;
    } else {
      continue;
    }
    faulted |= result == kFaulted;
    a.may_be_poison |= IsPoison(result);
    if (!risks_.empty()) risks_[i] = 0;
  }
  return faulted;
}

}  // namespace tircheck::interpreter
