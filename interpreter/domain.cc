#include "interpreter/domain.h"

#include <algorithm>

namespace tircheck::interpreter {
namespace {

Word ApplyWithPoison(const Operation& op, Word a, Word b, Word c) {
  using enum ir::ExprKind;
  if (op.kind == kSelect) return IsPoison(a) ? a : a != 0 ? b : c;
  if (op.kind == kAnd || op.kind == kOr) {
    const Word decisive = op.kind == kOr ? 1 : 0;
    if (a == decisive || b == decisive) return decisive;
  }
  for (const Word poison : {kUninitialized, kUndef}) {
    if (a == poison || b == poison || c == poison) return poison;
  }
  return op(a, b, c).value_or(kFaulted);
}

}  // namespace

bool Domain::Apply(const Operation& op, Data& a, const Data* b, const Data* c) {
  if (!a.may_be_poison && !(b && b->may_be_poison) && !(c && c->may_be_poison)) {
    return op.kernel(op, a.plane(), b ? b->plane() : nullptr, c ? c->plane() : nullptr, a.size());
  }
  bool faulted = false;
  a.may_be_poison = false;
  for (int i = 0; i < a.size(); ++i) {
    const Word result = ApplyWithPoison(op, a.plane()[i], b ? b->plane()[i] : 0, c ? c->plane()[i] : 0);
    faulted |= result == kFaulted;
    a.may_be_poison |= IsPoison(result);
    a.plane()[i] = result;
  }
  return faulted;
}

}  // namespace tircheck::interpreter
