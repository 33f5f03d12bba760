#include "interpreter/symbolic/tree_domain.h"

namespace tircheck::interpreter {

void TreeDomain::Combine(const Operation& op, Data& a, const Data* b, const Data* c) {
  // A symbol stands for bits, and each operation's hash says under which type it reads them.
  if (op.is_call(ir::Builtin::kReinterpret) && op.result.bits == op.operand.bits && !op.result.is_bool() &&
      !op.operand.is_bool())
    return;
  Hash(op, a.plane(), b ? b->plane() : nullptr, c ? c->plane() : nullptr, a.size());
  if (!IsPartial(op, kFirstSymbol)) return;
  risks_.resize(a.size());
  for (int i = 0; i < a.size(); ++i) risks_[i] = IsPartial(op, b ? b->plane()[i] : 0) ? a.plane()[i] : 0;
}

}  // namespace tircheck::interpreter
