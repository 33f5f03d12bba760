// `if_then_else` evaluates only the chosen side. Back ends disagree on `Select`, `And` and `Or`, so for those the
// unused side is evaluated too, and a fault there is noted without ending the run.
#include "interpreter/evaluator/compiler.h"
#include "ir/visitor.h"

namespace tircheck::interpreter {
namespace {

using enum ir::ExprKind;

/// Among symbols, sets Machine::guard for one side while it lives. `condition` is null if it depends on no data.
class Guard {
 public:
  Guard(Machine& machine, bool is_eager, const Index& needed, const Data* condition, bool side)
      : machine_(machine), outer_(machine.guard), words_(machine) {
    if (!condition && (!is_eager || needed.Is(1))) return;
    const int size = std::max({needed.size(), condition ? condition->size() : 1, outer_ ? outer_->size() : 1});
    words_->Reset(size, 1);
    for (int i = 0; i < size; ++i) {
      const Word outer = outer_ ? outer_->At(i, size)[0] : static_cast<Word>(Risks::kAlways);
      const Word test = condition ? condition->At(i, size)[0] : 0;
      words_->plane()[i] = IsSymbol(test)            ? static_cast<Word>(Mix(outer, test, side, is_eager))
                           : needed.At(i, size) != 0 ? outer
                                                     : static_cast<Word>(Mix(outer, 0));
    }
    machine.guard = &*words_;
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() { machine_.guard = outer_; }

 private:
  Machine& machine_;
  const Data* outer_;
  Machine::Temporary words_;
};

/// Runs `evaluate` for the `needed` lanes at least. Returns whether it ran at all.
template <typename Evaluate>
bool Side(Machine& machine, bool is_eager, int vector_lanes, const Index& needed, Evaluate evaluate,
          const Data* condition = nullptr, bool side = false) {
  std::optional<Guard> guard;
  if (machine.symbolic) guard.emplace(machine, is_eager, needed, condition, side);
  std::optional<Fault> unused;
  if (is_eager && !machine.is_lazy && !needed.Is(1)) {
    const Index doubt = machine.doubt;
    try {
      evaluate();
      return true;
    } catch (Fault& fault) {
      unused = std::move(fault);
      machine.doubt = doubt;
    }
  }
  const Index lanes = Both(machine.MaskFor(vector_lanes), needed);
  if (!lanes.Is(0)) {
    const Machine::Masked masked(machine, lanes);
    evaluate();
  }
  if (unused && !machine.is_lazy) {
    machine.outcome.eager_fault = std::move(unused);
    machine.is_lazy = true;
  }
  return !lanes.Is(0);
}

struct Choice {
  bool is_eager;
  int lanes;
  Operand condition;
  /// Null for the side that `And` and `Or` do not have.
  Operand when_true;
  Operand when_false;

  void operator()(Machine& machine, Index& value) const {
    const Index& test = condition.index->Get(machine);
    std::array<Index, 2> sides{Index{0}, Index{1}};
    if (when_true.index) Side(machine, is_eager, lanes, test, [&] { sides[1] = when_true.index->Get(machine); });
    if (when_false.index)
      Side(machine, is_eager, lanes, Without({1}, test), [&] { sides[0] = when_false.index->Get(machine); });
    value = Choose(test, sides[1], sides[0]);
  }
};

struct DataChoice : Choice {
  Operation op;
  const ir::ExprNode& source;

  void EvaluateSide(Machine& machine, DataNode* side, const Index& needed, Data& out,
                    const Data* test = nullptr) const {
    const auto evaluate = [&] { side->Evaluate(machine, out); };
    if (!Side(machine, is_eager, lanes, needed, evaluate, test, side == when_true.data))
      out.Assign({0}, machine.planes);
  }

  void operator()(Machine& machine, Data& out) const {
    const Machine::Temporary first(machine);
    const Machine::Temporary second(machine);
    Index is_true;
    Index is_false;
    const Index outer_doubt = machine.doubt;
    if (condition.index) {
      is_true = condition.index->Get(machine);
      is_false = Without({1}, is_true);
      if (is_true.is_uniform() && op.kind == kSelect) {
        EvaluateSide(machine, when_true.data, is_true, is_true.Is(1) ? out : *first);
        return EvaluateSide(machine, when_false.data, is_false, is_true.Is(1) ? *first : out);
      }
      Lift(machine, is_true, out);
    } else {
      condition.data->Evaluate(machine, out);
      NoteDoubt(machine, out, lanes);
      // After a poisoned condition a Select needs neither side, but the other side of And or Or may still settle it.
      const auto lanes_with = [&](Word wanted) {
        return LanesWhere(machine, out, [&](const Cell& cell) {
          return cell[0] == wanted || IsSymbol(cell[0]) || (op.kind != kSelect && IsPoison(cell[0]));
        });
      };
      const bool is_open = out.may_be_poison || machine.symbolic;
      is_true = is_open ? lanes_with(1) : FromWords(out.plane(), out.size());
      is_false = is_open ? lanes_with(0) : Without({1}, is_true);
    }
    const Data* test = condition.data ? &out : nullptr;
    if (when_true.data) EvaluateSide(machine, when_true.data, is_true, *first, test);
    if (when_false.data) EvaluateSide(machine, when_false.data, is_false, when_true.data ? *second : *first, test);
    machine.doubt = outer_doubt;
    Apply(machine, op, source, out, &*first, op.kind == kSelect ? &*second : nullptr);
  }
};

}  // namespace

Operand Compiler::CompileChoice(const ir::Expr& expr) {
  const std::vector<ir::Expr>& in = expr->operands;
  const bool is_logic = expr->kind == kAnd || expr->kind == kOr;
  const bool has_effects = ir::HasEffects(in[1]) || (!is_logic && ir::HasEffects(in[2]));
  // Every GPU back end writes a scalar one as C's `?:`, `&&` or `||`.
  const bool is_lazy = expr->kind == kCall || has_effects || (threads_.reading && expr->type.is_scalar());
  Choice choice{!is_lazy, expr->type.lanes, Compile(in[0]), {}, {}};
  if (expr->kind != kOr) choice.when_true = Compile(in[1]);
  if (expr->kind != kAnd) choice.when_false = Compile(in.back());
  if (expr->type.is_handle() || has_effects)
    choice.condition = {AsIndex(choice.condition, in[0]->type.lanes, "a condition")};
  if (!choice.condition.data && !choice.when_true.data && !choice.when_false.data) return {NewIndex(choice)};
  for (Operand* side : {&choice.when_true, &choice.when_false}) {
    if (side->index) *side = {.data = AsData(*side)};
  }
  return {.data = NewData(DataChoice{
              choice, is_logic ? Operation::Binary(expr->kind, expr->type) : Operation::Select(expr->type), *expr})};
}

}  // namespace tircheck::interpreter
