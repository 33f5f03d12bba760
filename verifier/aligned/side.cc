// Statements.
#include "verifier/aligned/side.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "ir/visitor.h"

namespace tircheck::verifier::aligned {
namespace {

using enum ir::ExprKind;
using interpreter::Reading;
using ir::Stmt;
using Kind = Head::Kind;

/// The block with its `init` as a branch, under its predicate.
Stmt Plain(const ir::StmtNode& stmt) {
  ir::Block block = *stmt.As<ir::Block>();
  const ir::Expr predicate = std::exchange(block.predicate, nullptr);
  if (const Stmt init = std::exchange(block.init, nullptr)) {
    ir::Expr is_first = ir::IntImm(ir::Type::Bool(), 1);
    for (const ir::BlockIter& iter : block.iters) {
      if (iter.kind == ir::IterKind::kReduce)
        is_first =
            ir::Binary(kBitwiseAnd, is_first, ir::Binary(kEQ, iter.var, ir::Cast(iter.var->type, iter.domain.min)));
    }
    block.body = ir::MakeSeq({ir::MakeStmt(ir::IfThenElse{is_first, init}), block.body});
  }
  Stmt plain = ir::MakeStmt(std::move(block));
  return predicate ? ir::MakeStmt(ir::IfThenElse{predicate, plain}) : plain;
}

const ir::For* AsBound(const Stmt& stmt) {
  const auto* loop = stmt->As<ir::For>();
  return loop && loop->kind == ir::ForKind::kThreadBinding ? loop : nullptr;
}

/// -1 unless it is a loop over an axis of the hardware.
ir::Axis AxisOf(const Stmt& stmt) { return AsBound(stmt) ? ir::AxisOf(AsBound(stmt)->thread_tag).value_or(-1) : -1; }

}  // namespace

Side::Frame::Frame(Bindings& bindings, Kind of, Stmt whole, Context inherited)
    : scope(bindings), kind(of), body(std::move(whole)), context(std::move(inherited)) {
  if (body)
    rest = body->As<ir::Seq>() ? std::span<const Stmt>(body->As<ir::Seq>()->stmts) : std::span<const Stmt>(&body, 1);
}

Side::Side(Common& common, const ir::Module& module, Reading reading, bool is_after)
    : common_(common),
      terms_(common.terms),
      ledger_(common.ledger),
      module_(module),
      reading_(reading),
      is_after_(is_after) {
  frames_.push_back(std::make_unique<Frame>(bindings_, Frame::Kind::kBody, nullptr, Context{}));
}

Side::~Side() {
  while (!frames_.empty()) frames_.pop_back();
}

Side::Frame& Side::Push(Frame::Kind kind, const Stmt& body) {
  if (kind == Frame::Kind::kBody) {
    ++nesting_;
    ++stretch_;
  }
  return *frames_.emplace_back(std::make_unique<Frame>(bindings_, kind, body, context()));
}

void Side::Pop() {
  for (Memory* memory : frames_.back()->allocations) memory->is_alive = false;
  frames_.pop_back();
}

void Side::Leave() {
  Pop();
  truncated_.reset();
  --nesting_;
  ++stretch_;
}

void Side::Enter(const Stmt& body) { Push(Frame::Kind::kBody, body); }

void Side::Enter(const Head& head) {
  if (head.stmt && head.kind == Kind::kCall && head.stmt->As<ir::Bind>()) ledger_.Fail("a call moves into a branch");
  Push(Frame::Kind::kBody, nullptr).head = head;
  frames_.back()->head->is_settled = false;
}

void Side::PushIteration(Frame::Kind kind, const Head& head, const Polynomial& iteration) {
  const ir::For& loop = *head.stmt->As<ir::For>();
  Context& inner = Push(kind, loop.body).context;
  const Value value{head.min + head.step * iteration};
  Define(loop.var, value);
  if (!loop.is_launch) inner.can_break = kind == Frame::Kind::kBody;
  if (!AsBound(head.stmt)) return;
  inner.can_break = false;
  if (ir::AxisOf(loop.thread_tag)) {
    inner.reading = inner.reading.value_or(Reading::kSchedule);
  } else {
    inner.virtual_loops.emplace_back(&loop, value);
  }
}

void Side::EnterBodyOf(const Head& head) {
  const auto* attr = head.stmt->As<ir::Attr>();
  Context& inner = Push(Frame::Kind::kBody, attr ? attr->body : head.stmt->As<ir::While>()->body).context;
  inner.can_break |= !attr;
  if (attr && attr->role == ir::AttrRole::kAsyncCommit) inner.commit_queue = head.number.constant();
}

void Side::EnterLoop(const Head& loop, const Polynomial& iteration, bool is_lane) {
  PushIteration(Frame::Kind::kBody, loop, iteration);
  if (!is_lane) return;
  frames_.back()->context.lanes = static_cast<int>(loop.number.constant());
  frames_.back()->context.can_break = false;
}

void Side::Take(bool condition) {
  const Head head = Consume();
  const ir::IfThenElse& branch = *head.stmt->As<ir::IfThenElse>();
  Push(Frame::Kind::kPlain, condition ? branch.then_case : branch.else_case);
}

void Side::Unroll() {
  const Head loop = Consume();
  PushIteration(Frame::Kind::kPlain, loop, 0);
  frames_.back()->unrolled = loop;
}

void Side::SplitIntoLanes() {
  const Head loop = Consume();
  const auto lanes = static_cast<int>(loop.number.constant());
  PushIteration(Frame::Kind::kPlain, loop, common_.Lane(lanes));
  frames_.back()->context.lanes = lanes;
  frames_.back()->context.lane_loop = ++lane_loops_;
}

Head Side::Consume() { return *std::exchange(frames_.back()->head, std::nullopt); }

void Side::Complete(const Value& result) {
  Head& head = *frames_.back()->head;
  head.result = result;
  if (head.stmt->As<ir::Store>()) {
    head.kind = Kind::kStore;
    return;
  }
  if (const auto* bind = head.stmt->As<ir::Bind>()) {
    completed_ = &head;
    Define(bind->var, Evaluate(bind->value, LaneOf(bind->value->type)));
    completed_ = nullptr;
  }
  Consume();
}

Head& Side::Peek() {
  while (true) {
    Frame& frame = *frames_.back();
    if (frame.head) {
      Head& head = *frame.head;
      if (head.is_settled || (head.kind != Kind::kBranch && head.kind != Kind::kLoop)) return head;
      head.is_settled = true;
      if (head.kind == Kind::kLoop) {
        if (terms_.Implies(terms_.AtLeastZero(head.number * -1))) {
          Consume();
        } else if (terms_.Implies(terms_.Equal(head.number, 1))) {
          head.number = 1;
          Unroll();
        }
      } else if (const bool holds = terms_.Implies(head.number); holds || terms_.Implies(terms_.Not(head.number))) {
        Take(holds);
      }
    } else if (!frame.rest.empty()) {
      const Stmt& stmt = frame.rest.front();
      frame.rest = frame.rest.subspan(1);
      if (std::optional<Head> head = Run(stmt)) frames_.back()->head = std::move(head);
    } else if (frame.kind == Frame::Kind::kBody) {
      frame.head = Head{};
    } else {
      std::optional<Head> loop = std::move(frame.unrolled);
      const int64_t next = frame.iteration + 1;
      Pop();
      if (!loop || next == loop->number.constant()) continue;
      PushIteration(Frame::Kind::kPlain, *loop, next);
      frames_.back()->unrolled = std::move(loop);
      frames_.back()->iteration = next;
    }
  }
}

std::optional<Head> Side::Run(const Stmt& stmt) {
  truncated_.reset();
  const auto* bind = stmt->As<ir::Bind>();
  const auto* store = stmt->As<ir::Store>();
  const auto* evaluate = stmt->As<ir::Evaluate>();
  if (bind || store || evaluate) {
    const ir::Expr& value = bind ? bind->value : store ? store->value : evaluate->value;
    if (const ir::Expr call = FindEffect(value))
      return RunCall(call, stmt) ? std::nullopt : std::optional(Head{.kind = Kind::kCall, .stmt = stmt, .call = call});
    if (store) return Head{Kind::kStore, stmt};
    Value result = Evaluate(value, LaneOf(value->type));
    if (bind) Define(bind->var, std::move(result));
  } else if (const auto* branch = stmt->As<ir::IfThenElse>()) {
    return Head{Kind::kBranch, stmt, Condition(branch->condition)};
  } else if (const auto* check = stmt->As<ir::Assert>()) {
    const Polynomial condition = Condition(check->condition);
    if (!terms_.Implies(condition)) return Head{Kind::kAssert, stmt, condition};
  } else if (const auto* allocation = stmt->As<ir::AllocBuffer>()) {
    Allocate(allocation->buffer, ir::FragmentLayout(*allocation));
  } else if (const auto* view = stmt->As<ir::DeclBuffer>()) {
    DefineView(view->buffer, Evaluate(view->data));
  } else if (stmt->As<ir::Block>()) {
    RunBlock(stmt);
  } else if (stmt->As<ir::For>()) {
    return RunLoop(stmt);
  } else if (stmt->As<ir::Attr>()) {
    return RunAttr(stmt);
  } else if (stmt->As<ir::While>()) {
    return Head{Kind::kWhile, stmt};
  } else if (stmt->As<ir::Return>()) {
    return RunReturn(stmt);
  } else {
    if (stmt->As<ir::Seq>() || !context().can_break) ledger_.Fail("a break leaves a loop that only one side has");
    return Head{Kind::kExit, stmt};
  }
  return std::nullopt;
}

void Side::RunBlock(const Stmt& stmt) {
  const ir::Block& block = *stmt->As<ir::Block>();
  if (block.predicate || block.init) {
    auto& [original, plain] = plain_blocks_[stmt.get()];
    if (!std::exchange(original, stmt)) plain = Plain(*stmt);
    Push(Frame::Kind::kPlain, plain);
    return;
  }
  std::vector<Polynomial> axes;
  for (const ir::BlockIter& iter : block.iters) axes.push_back(Index(iter.value));
  Push(Frame::Kind::kPlain, block.body);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (!block.iters[i].value->type.is_integer() || !block.iters[i].var->type.is_integer() ||
        (block.iters[i].var->type != block.iters[i].value->type &&
         !terms_.Implies(terms_.Within(axes[i], smt::Interval::Of(block.iters[i].var->type)))))
      ledger_.Fail("an axis does not fit its type");
    Define(block.iters[i].var, {axes[i]});
  }
  for (const ir::Buffer& buffer : block.allocations) Allocate(buffer);
  for (const ir::MatchBuffer& match : block.matches) Match(match);
}

std::optional<Head> Side::RunKernel(const Stmt& stmt, const Stmt& body, bool is_body) {
  if (reading_ == Reading::kThreads && !ir::HasUnloweredReduction(body)) return Head{Kind::kKernel, body};
  const ir::ThreadUse use = ir::ThreadUseOf(stmt);
  if (is_body || use.has_launch || use.has_collective || use.has_fragments)
    ledger_.Fail("only some of the bound loops are threads");
  return std::nullopt;
}

std::optional<Head> Side::RunLoop(const Stmt& stmt) {
  const ir::For& loop = *stmt->As<ir::For>();
  const ir::Axis axis = AxisOf(stmt);
  if (axis >= 0 && !context().reading) {
    if (std::optional<Head> kernel = RunKernel(stmt, stmt, false)) return kernel;
  }
  const Polynomial extent = Index(loop.extent);
  Head head{Kind::kLoop, stmt, extent, Index(loop.min), loop.step ? Index(loop.step) : 1};
  const auto same = std::ranges::find_if(context().virtual_loops,
                                         [&](const auto& outer) { return outer.first->thread_tag == loop.thread_tag; });
  const bool joins = same != context().virtual_loops.end() && loop.thread_tag.starts_with("vthread.") &&
                     !loop.is_launch && context().reading.value_or(reading_) == Reading::kThreads;
  if (joins || (axis >= 0 && context().axes)) {
    const Polynomial& whole = joins ? ir::AsInt(same->first->extent).value_or(-1) : (*context().axes)[1][axis];
    const Value value{joins ? same->second.number : head.min + (*context().axes)[0][axis]};
    const bool fits = (head.min == 0 && loop.extent->type == loop.var->type) ||
                      terms_.Implies(terms_.Within(value.number, smt::Interval::Of(loop.var->type)));
    if (loop.step || (joins && head.min != 0) || !fits) ledger_.Fail("the loops of one axis differ");
    ledger_.Require(terms_.Equal(extent, whole), "the loops of one axis differ");
    Push(Frame::Kind::kPlain, loop.body).context.can_break = false;
    Define(loop.var, value);
    return std::nullopt;
  }
  if (head.min != 0 || loop.extent->type != loop.var->type) {
    const Polynomial fits = terms_.Within(head.min + extent, smt::Interval::Of(loop.var->type));
    Note(Requirement::Kind::kHolds, terms_.Any(terms_.AtLeastZero(extent * -1), fits));
  }
  if (!terms_.Implies(terms_.AtLeastZero(head.step - 1))) ledger_.Fail("a step may not be positive");
  head.number = terms_.Divide(extent - 1, head.step).quotient + 1;
  return head;
}

std::pair<Axes, bool> Side::ExtentsOf(const Head& kernel) {
  Axes extents;
  std::array<bool, ir::kAxes> is_bound{};
  bool has_warps = false;
  std::unordered_map<ir::Var, ir::Expr> bound;
  ir::ForEachStmt(kernel.stmt, [&](const Stmt& stmt) {
    if (const auto* bind = stmt->As<ir::Bind>(); bind && bind->value->size < 64) {
      if (const ir::Expr value = ir::Substitute(bind->value, bound); value->size < 256) bound[bind->var] = value;
    }
    const ir::Axis axis = AxisOf(stmt);
    if (axis < 0) return;
    const ir::Expr extent = ir::Substitute(AsBound(stmt)->extent, bound);
    has_warps |= axis == 0 && ir::AsInt(extent) != 1;
    if (!std::exchange(is_bound[axis], true)) extents[axis] = Index(extent);
    ledger_.Require(terms_.Equal(extents[axis], Index(extent)), "the loops of one axis differ");
  });
  for (ir::Axis axis = 0; axis < ir::kAxes; ++axis) {
    if (!is_bound[axis]) extents[axis] = 1;
    if (context().ordered)
      ledger_.Require(terms_.Equal(extents[axis], (*context().ordered)[axis]), "a launch differs from its kernel");
  }
  return {extents, has_warps};
}

void Side::EnterKernel(const Head& kernel, const Axes& indices, const Axes& extents) {
  Context& inner = Push(Frame::Kind::kBody, kernel.stmt).context;
  guests_.clear();
  inner.reading = Reading::kThreads;
  inner.kernel_depth = common_.storage.depth();
  inner.axes = std::make_shared<const std::array<Axes, 2>>(std::array{indices, extents});
  inner.can_break = false;
}

std::optional<Head> Side::RunAttr(const Stmt& stmt) {
  using enum ir::AttrRole;
  const ir::Attr& attr = *stmt->As<ir::Attr>();
  if (attr.role == kDeviceRegion && !context().reading) return RunKernel(stmt, attr.body, true);
  const bool names_queue = attr.role == kAsyncCommit || attr.role == kAsyncQueue;
  if (names_queue && !ir::AsInt(attr.value)) ledger_.Fail("a queue is not a literal");
  if (attr.role == kAsyncCommit || attr.role == kAsyncWait) return Head{Kind::kAsync, stmt, Index(attr.value)};
  Context& inner = Push(Frame::Kind::kPlain, attr.body).context;
  if (attr.role == kReduceScope) inner.reducer = attr.reducer.get();
  if (attr.role == kAsyncScope) inner.is_async = common_.storage.has_async = true;
  if (attr.role == kAsyncQueue) inner.wait_queue = *ir::AsInt(attr.value);
  return std::nullopt;
}

std::optional<Head> Side::RunReturn(const Stmt& stmt) {
  const ir::Function& function = *context().function;
  if (context().lanes != 0 || (context().reading && !context().axes)) ledger_.Fail("a lane returns");
  if (context().axes || (context().call == 1 && !function.is_packed())) return Head{Kind::kExit, stmt};
  // Nothing reads what a callee returns, and a packed function's 0 is what running to its end gives.
  const ir::Expr& value = stmt->As<ir::Return>()->value;
  if (Evaluate(value).number != 0 && function.is_packed()) ledger_.Fail("it returns an error");
  while (frames_.back()->kind == Frame::Kind::kPlain) Pop();
  if (frames_.back()->kind != Frame::Kind::kCall) ledger_.Fail("a callee returns early");
  Pop();
  return std::nullopt;
}

}  // namespace tircheck::verifier::aligned
