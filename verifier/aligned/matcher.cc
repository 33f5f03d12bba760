// Heads of one kind are matched with each other. Where the kinds differ, a loop of `before` is unrolled or read as
// lanes, or both sides are followed down each arm of a branch that only one has. Those choices are guesses, but each
// keeps the meaning, so a wrong one only costs the proof.
#include "verifier/aligned/matcher.h"

#include <algorithm>

#include "ir/visitor.h"

namespace tircheck::verifier::aligned {
namespace {

using Kind = Head::Kind;
using Role = smt::Terms::Role;

constexpr const char* kOtherStatement = "the two run different statements";
constexpr int64_t kMostUnrolled = 4096;
constexpr int kMostSteps = 200'000;
constexpr int kMostSplits = 2000;

/// Whether its iterations must be independent.
bool IsChecked(const ir::For& loop) {
  if (loop.kind != ir::ForKind::kThreadBinding) return loop.is_concurrent();
  return !ir::AxisOf(loop.thread_tag) && !ir::ThreadUseOf(loop.body).barriers.empty();
}

/// Whether the statement seems still to hold the loop.
bool Keeps(const ir::Stmt& stmt, const ir::For& loop) {
  bool is_kept = false;
  ir::ForEachStmt(stmt, [&](const ir::Stmt& inner) {
    const auto* other = inner->As<ir::For>();
    is_kept |=
        other && other->kind == loop.kind &&
        (!ir::AsInt(other->extent) || !ir::AsInt(loop.extent) || ir::AsInt(other->extent) == ir::AsInt(loop.extent));
  });
  return is_kept;
}

/// Whether a vectorized loop does nothing that keeps it from being read as lanes.
bool IsPlain(const ir::For& loop) {
  bool is_plain = true;
  ir::ForEachStmt(loop.body, [&](const ir::Stmt& stmt) {
    is_plain &=
        !stmt->As<ir::AllocBuffer>() && !stmt->As<ir::While>() && !stmt->As<ir::Assert>() && !stmt->As<ir::Evaluate>();
  });
  return is_plain;
}

class Matcher {
 public:
  Matcher(Common& common, Side& before, Side& after, bool may_drop_assertions)
      : common_(common),
        terms_(common.terms),
        ledger_(common.ledger),
        storage_(common.storage),
        before_(before),
        after_(after),
        may_drop_assertions_(may_drop_assertions) {}

  /// Runs both to the end of the bodies that are open.
  void Bodies() {
    while (before_.Peek().kind != Kind::kEnd || after_.Peek().kind != Kind::kEnd) Step();
    ledger_.Settle();
  }

 private:
  void Finish() {
    Bodies();
    before_.Leave();
    after_.Leave();
  }

  void Step() {
    if (++steps_ > kMostSteps) ledger_.Fail("it has too many statements");
    const Head& a = before_.Peek();
    const Head& b = after_.Peek();
    if (a.kind == Kind::kAssert && may_drop_assertions_ && b.kind != Kind::kAssert) {
      terms_.Assume(before_.Consume().number);
    } else if (a.kind == Kind::kEnd || b.kind == Kind::kEnd) {
      Skip(a.kind == Kind::kEnd ? after_ : before_);
    } else if (IsLaneLoop(a, b)) {
      Lanes();
    } else if (a.kind == Kind::kLoop && Expands(a, b)) {
      const bool is_vector = a.stmt->As<ir::For>()->kind == ir::ForKind::kVectorized && before_.context().lanes == 0;
      is_vector ? before_.SplitIntoLanes() : before_.Unroll();
    } else if (a.kind == Kind::kBranch && b.kind == Kind::kBranch && AreEquivalent(a.number, b.number)) {
      Branches();
    } else if (a.kind == Kind::kBranch || b.kind == Kind::kBranch) {
      if (!Decide(before_) && !Decide(after_)) Split(a.kind == Kind::kBranch ? a.number : b.number);
    } else if (a.kind == b.kind) {
      Pair(a.kind);
    } else {
      Skip(b.kind == Kind::kAssert ? after_ : before_);
    }
  }

  void Pair(Kind kind) {
    const Context& a = before_.context();
    const Context& b = after_.context();
    if (kind == Kind::kLoop) return Loops();
    if (a.reading != b.reading || a.is_async != b.is_async || a.commit_queue != b.commit_queue ||
        (kind != Kind::kStore && (a.lanes != 0 || b.lanes != 0)))
      ledger_.Fail(kOtherStatement);
    if (kind == Kind::kKernel) return Kernels();
    if (kind == Kind::kWhile) return Whiles();
    ++effects_;
    kind == Kind::kStore ? Stores() : kind == Kind::kCall ? Calls() : kind == Kind::kAsync ? Asyncs() : Exits();
    storage_.Advance();
  }

  // Branches.

  bool AreEquivalent(const Polynomial& a, const Polynomial& b) {
    if (a == b) return true;
    const Polynomial same = terms_.All(terms_.Any(terms_.Not(a), b), terms_.Any(a, terms_.Not(b)));
    return terms_.Proves(same);
  }

  /// Replaces a branch by one arm, if the other can never run.
  bool Decide(Side& side) {
    const Head& head = side.Peek();
    if (head.kind != Kind::kBranch) return false;
    const bool holds = terms_.Proves(head.number);
    if (!holds && !terms_.Proves(terms_.Not(head.number))) return false;
    side.Take(holds);
    return true;
  }

  void Branches() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    for (const auto arm : {&ir::IfThenElse::then_case, &ir::IfThenElse::else_case}) {
      const ir::Stmt& first = a.stmt->As<ir::IfThenElse>()->*arm;
      const ir::Stmt& second = b.stmt->As<ir::IfThenElse>()->*arm;
      if (!first && !second) continue;
      const Ledger::Scope scope(ledger_);
      for (const Head* head : {&a, &b})
        terms_.Assume(arm == &ir::IfThenElse::then_case ? head->number : terms_.Not(head->number));
      before_.Enter(first);
      after_.Enter(second);
      Finish();
    }
  }

  /// Matches the two heads once where a part of the condition holds, and once where it does not.
  void Split(const Polynomial& condition) {
    if (++splits_ > kMostSplits) ledger_.Fail("it has too many branches that only one side has");
    const Polynomial part = terms_.OpenPart(condition);
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    int busy = 0;
    for (const Polynomial& fact : {part, terms_.Not(part)}) {
      const Ledger::Scope scope(ledger_);
      const int effects = effects_;
      terms_.Assume(fact);
      before_.Enter(a);
      after_.Enter(b);
      Finish();
      busy += effects_ > effects ? 1 : 0;
    }
    // Threads in lockstep would take their turns in another order, and meet in other company.
    if (busy == 2 && before_.context().axes && terms_.Varies(part)) ledger_.Fail("threads diverge on one side only");
  }

  /// Passes over a head that does nothing under the facts.
  void Skip(Side& side) {
    if (Decide(side)) return;
    const Head head = side.Consume();
    const auto drain = [&] {
      while (side.Peek().kind != Kind::kEnd) Skip(side);
      ledger_.Settle();
      side.Leave();
    };
    if (head.kind == Kind::kBranch) {
      for (const bool holds : {true, false}) {
        const Ledger::Scope scope(ledger_);
        terms_.Assume(holds ? head.number : terms_.Not(head.number));
        side.Enter(holds ? head.stmt->As<ir::IfThenElse>()->then_case : head.stmt->As<ir::IfThenElse>()->else_case);
        drain();
      }
    } else if (head.kind == Kind::kLoop || head.kind == Kind::kKernel) {
      const Axes extents = head.kind == Kind::kKernel ? side.ExtentsOf(head).first : Axes{};
      const Ledger::Scope scope(ledger_);
      head.kind == Kind::kLoop ? side.EnterLoop(head, terms_.NewIndex(head.number, Role::kUniform))
                               : side.EnterKernel(head, IndicesOf(extents), extents);
      drain();
    } else {
      ledger_.Require(head.kind == Kind::kAssert ? head.number : 0, kOtherStatement);
    }
  }

  // Loops.

  /// Whether `after` has a loop for what it could not make a vector of.
  bool IsLaneLoop(const Head& a, const Head& b) const {
    const int lanes = before_.context().lanes;
    return lanes != 0 && after_.context().lanes == 0 && b.kind == Kind::kLoop && b.number == lanes &&
           (a.kind != Kind::kLoop || a.number != lanes) && !IsChecked(*b.stmt->As<ir::For>());
  }

  void Lanes() {
    const int lane_loop = before_.context().lane_loop;
    after_.EnterLoop(after_.Consume(), common_.Lane(before_.context().lanes), true);
    while (after_.Peek().kind != Kind::kEnd) {
      before_.Peek();
      if (before_.context().lane_loop != lane_loop) ledger_.Fail(kOtherStatement);
      Step();
    }
    after_.Leave();
  }

  bool Expands(const Head& a, const Head& b) const {
    const ir::For& loop = *a.stmt->As<ir::For>();
    if (a.number.AsConstant().value_or(INT64_MAX) > kMostUnrolled || loop.kind == ir::ForKind::kThreadBinding)
      return false;
    if (b.kind == Kind::kBranch) return !Keeps(b.stmt, loop);
    if (b.kind != Kind::kLoop || (b.number.AsConstant() && b.number != a.number)) return true;
    const bool is_replaced =
        loop.kind == ir::ForKind::kUnrolled || (loop.kind == ir::ForKind::kVectorized && IsPlain(loop));
    return is_replaced && b.stmt->As<ir::For>()->kind != loop.kind;
  }

  void Loops() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    const ir::For& loop = *b.stmt->As<ir::For>();
    if (IsChecked(loop) && !IsChecked(*a.stmt->As<ir::For>())) ledger_.Fail("a loop becomes parallel");
    if (a.number != b.number)
      ledger_.Require(terms_.Equal(terms_.Max(a.number, 0), terms_.Max(b.number, 0)), "two loops differ in length");
    const Ledger::Scope scope(ledger_);
    const Polynomial iteration = terms_.NewIndex(a.number, Role::kUniform);
    terms_.Assume(terms_.AtLeastZero(b.number - 1 - iteration));
    storage_.EnterLoop(iteration, loop.is_concurrent() || loop.kind == ir::ForKind::kThreadBinding);
    before_.EnterLoop(a, iteration);
    after_.EnterLoop(b, iteration);
    Finish();
    storage_.LeaveLoop();
  }

  void Whiles() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    const Ledger::Scope scope(ledger_);
    ++effects_;
    storage_.EnterLoop(terms_.NewSymbol({}, Role::kUniform), false);
    before_.EnterBodyOf(a);
    after_.EnterBodyOf(b);
    const Polynomial goes_on = before_.Condition(a.stmt->As<ir::While>()->condition);
    const Polynomial other = after_.Condition(b.stmt->As<ir::While>()->condition);
    ledger_.Settle();
    if (!AreEquivalent(goes_on, other)) ledger_.Fail("two loops differ in length", terms_.Equal(goes_on, other));
    terms_.Assume(goes_on);
    Finish();
    storage_.LeaveLoop();
  }

  Axes IndicesOf(const Axes& extents) {
    Axes indices;
    for (ir::Axis axis = ir::kAxes; axis-- > 0;) {
      if (extents[axis] != 1)
        indices[axis] = terms_.NewIndex(extents[axis], axis < ir::kFirstBlockAxis ? Role::kVarying : Role::kUniform);
    }
    return indices;
  }

  void Kernels() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    const auto [extents, has_warps] = before_.ExtentsOf(a);
    const auto [others, other_has_warps] = after_.ExtentsOf(b);
    if (has_warps != other_has_warps && ir::ThreadUseOf(a.stmt).has_fragments) ledger_.Fail("two launches differ");
    for (ir::Axis axis = 0; axis < ir::kAxes; ++axis)
      ledger_.Require(terms_.Equal(extents[axis], others[axis]), "two launches differ");
    const Ledger::Scope scope(ledger_);
    const Axes indices = IndicesOf(extents);
    storage_.EnterKernel(indices, extents[0], has_warps || other_has_warps);
    before_.EnterKernel(a, indices, extents);
    after_.EnterKernel(b, indices, others);
    Finish();
    storage_.LeaveLoop();
  }

  // Effects.

  void RequireSame(const Value& a, const Value& b, const char* obstacle) {
    if (!std::ranges::includes(a.taint, b.taint)) ledger_.Fail(obstacle, terms_.Equal(a.number, b.number));
    storage_.has_less_poison |= a.taint != b.taint;
    ledger_.Require(terms_.Equal(a.number, b.number), obstacle);
  }

  void Stores() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    const int lanes = std::max<int>(a.stmt->As<ir::Store>()->value->type.lanes, before_.context().lanes);
    const int other_lanes = b.stmt->As<ir::Store>()->value->type.lanes;
    // One store may stand for independent iterations that all make it.
    if (other_lanes != lanes && (other_lanes != 1 || before_.context().lanes == 0)) ledger_.Fail(kOtherStatement);
    const auto [place, value] = before_.EvaluateStore(a);
    const auto [other_place, other_value] = after_.EvaluateStore(b);
    storage_.RequireSame(place, other_place);
    RequireSame(value, other_value, "the two store different values");
  }

  void Calls() {
    const char* obstacle = "the two make different calls";
    const Head& head = before_.Peek();
    const ir::Type type = head.call->type.element();
    const bool is_used = !head.stmt->As<ir::Evaluate>() && !after_.Peek().stmt->As<ir::Evaluate>();
    const auto evaluate =
        after_.HasTiledFragment(after_.Peek().call) ? &Side::EvaluateFragmentOp : &Side::EvaluateEffect;
    const Effect a = (before_.*evaluate)(head.call);
    const Effect b = (after_.*evaluate)(after_.Peek().call);
    if (a.name != b.name || a.is_external != b.is_external || a.arguments.size() != b.arguments.size() ||
        a.places.size() != b.places.size() ||
        (!after_.Peek().stmt->As<ir::Evaluate>() && (!is_used || head.call->type != after_.Peek().call->type)))
      ledger_.Fail(obstacle);
    for (size_t i = 0; i < a.arguments.size(); ++i) {
      const Actual& x = a.arguments[i];
      const Actual& y = b.arguments[i];
      if (x.type != y.type || x.pointee != y.pointee) ledger_.Fail(obstacle);
      x.type.is_handle() ? storage_.RequireSamePointer(x.value, y.value, a.is_external)
                         : RequireSame(x.value, y.value, obstacle);
      for (const auto claim : {&Actual::extent, &Actual::view}) {
        if ((x.*claim).empty() || (y.*claim).empty()) continue;
        if ((x.*claim).size() != (y.*claim).size()) ledger_.Fail(obstacle);
        for (size_t k = 0; k < (x.*claim).size(); ++k)
          ledger_.Require(terms_.Equal((x.*claim)[k], (y.*claim)[k]), "two pointers cover different cells");
      }
    }
    for (size_t i = 0; i < a.places.size(); ++i) storage_.RequireSame(a.places[i], b.places[i]);
    storage_.Advance();
    const Polynomial atom = type.is_void() ? 0 : terms_.NewSymbol(smt::Interval::Of(type), Role::kVarying);
    const Value result{type.is_bool() ? terms_.NonZero(atom) : atom,
                       a.is_external || type.is_void() ? Taint{} : Taint{atom.AsAtom()}};
    before_.Complete(result);
    after_.Complete(result);
  }

  void Asyncs() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    if (a.stmt->As<ir::Attr>()->role != b.stmt->As<ir::Attr>()->role ||
        before_.context().wait_queue != after_.context().wait_queue)
      ledger_.Fail(kOtherStatement);
    ledger_.Require(terms_.Equal(a.number, b.number), "the two wait for different copies");
    storage_.Advance();
    const Ledger::Scope scope(ledger_);
    before_.EnterBodyOf(a);
    after_.EnterBodyOf(b);
    Finish();
  }

  /// An assertion, a break, a continue or a return.
  void Exits() {
    const Head a = before_.Consume();
    const Head b = after_.Consume();
    if (a.stmt->node.index() != b.stmt->node.index()) ledger_.Fail(kOtherStatement);
    if (a.kind == Kind::kAssert && !AreEquivalent(a.number, b.number))
      ledger_.Fail("the two assert different things", terms_.Equal(a.number, b.number));
    if (a.stmt->As<ir::Return>() && !before_.context().axes) {
      const ir::Expr& x = a.stmt->As<ir::Return>()->value;
      const ir::Expr& y = b.stmt->As<ir::Return>()->value;
      if (x->type != y->type || x->type.is_handle() || !x->type.is_scalar()) ledger_.Fail(kOtherStatement);
      const Value value = before_.Evaluate(x);
      RequireSame(value, after_.Evaluate(y), "the two return different values");
    }
    ledger_.SettleAll();
    if (a.kind == Kind::kAssert) terms_.Assume(a.number);
  }

  Common& common_;
  smt::Terms& terms_;
  Ledger& ledger_;
  Storage& storage_;
  Side& before_;
  Side& after_;
  bool may_drop_assertions_;
  int steps_ = 0;
  int splits_ = 0;
  int effects_ = 0;
};

}  // namespace

void MatchSides(Common& common, Side& before, Side& after, bool may_drop_assertions) {
  common.storage.inputs = common.terms.size();
  Matcher(common, before, after, may_drop_assertions).Bodies();
  common.storage.Finish();
}

}  // namespace tircheck::verifier::aligned
