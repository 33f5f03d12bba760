#include "ir/well_formed.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/scope.h"
#include "ir/text.h"
#include "ir/type_rules.h"
#include "ir/visitor.h"

namespace tircheck::ir {
namespace {

class Inspector final : public Visitor {
 public:
  Inspector(const Module& module, const Function& function) : module_(module) {
    for (const Param& param : function.params) {
      if (param.var) Define(param.var.get());
    }
    for (const Param& param : function.params) {
      if (param.buffer) DefineLayoutVars(param.buffer);
    }
    for (const Param& param : function.params) {
      if (param.buffer) DefineBuffer(param.buffer, true);
    }
    Body(function.body);
    for (const auto& [var, stmt] : free_uses_) {
      stmt_ = stmt;
      if (defined_.EverDefined(var.get())) Fail(fmt::format("{} is used outside its scope", var->name));
      result_.free_vars.push_back(var);
    }
  }

  Inspection Take() { return std::move(result_); }

  void VisitExpr(const Expr& expr) override {
    if (expr->kind == ExprKind::kVar) {
      if (!defined_.Find(expr.get())) UseFree(AsVar(expr));
      return;
    }
    Fail(TypeError(*expr));
    if (expr->kind == ExprKind::kLet) {
      VisitExpr(expr->operands[1]);
      const Defined::Scope scope(defined_);
      Define(expr->operands[0].get());
      VisitExpr(expr->operands[2]);
      return;
    }
    if (const auto* ref = expr->As<BufferRefNode>()) {
      Use(ref->buffer);
      if (expr->kind == ExprKind::kBuffer && !ref->buffer->shape.empty()) VisitExpr(ref->buffer->shape[0]);
    }
    if (const auto* call = expr->As<CallNode>()) CheckCall(*call);
    Visitor::VisitExpr(expr);
  }

  void VisitAccess(const Access& access, AccessUse use) override {
    Use(access.buffer);
    Fail(TypeError(access));
    Visitor::VisitAccess(access, use);
  }

  void VisitStmt(const Stmt& stmt) override {
    stmt_ = stmt;
    std::visit([&](const auto& node) { Check(node); }, stmt->node);
  }

 private:
  using Defined = ScopedMap<const void*, bool>;

  void Fail(std::string message, bool is_tolerated = false) {
    if (!message.empty() && !result_.defect) result_.defect = Defect{std::move(message), stmt_, is_tolerated};
  }

  void Define(const void* node) { defined_.Define(node, true); }

  void UseFree(const Var& var) {
    if (var->type.is_handle() || !var->type.is_scalar()) Fail(fmt::format("{} is not defined", var->name));
    if (seen_free_.insert(var.get()).second) free_uses_.emplace_back(var, stmt_);
  }

  void Use(const Buffer& buffer) {
    if (!defined_.Find(buffer.get())) Fail(fmt::format("the buffer {} is not defined", buffer->name));
  }

  void Integer(const Expr& expr, std::string_view role, bool is_evaluated = true) {
    if (!expr->type.is_integer() || !expr->type.is_scalar()) {
      Fail(fmt::format("{} has type {}", role, ToString(expr->type)));
    }
    if (is_evaluated) VisitExpr(expr);
  }

  void Condition(const Expr& expr) {
    if (!expr->type.is_scalar() || !(expr->type.is_bool() || expr->type.is_integer())) {
      Fail(fmt::format("a condition has type {}", ToString(expr->type)));
    }
    VisitExpr(expr);
  }

  void Body(const Stmt& body) {
    const Defined::Scope scope(defined_);
    if (body) VisitStmt(body);
  }

  void LoopBody(const Stmt& body) {
    ++loops_;
    Body(body);
    --loops_;
  }

  void DefineLayoutVars(const Buffer& buffer) {
    for (const Expr& expr : LayoutOf(*buffer)) {
      if (expr->kind == ExprKind::kVar) Define(expr.get());
    }
  }

  /// The leading extent of a view takes no part in addressing, and TVM leaves stale variables there.
  void DefineBuffer(const Buffer& buffer, bool needs_leading_extent) {
    if (buffer->dtype.is_void()) Fail(fmt::format("the buffer {} has no dtype", buffer->name));
    // cache_index allocates such buffers, and compaction later replaces their strides.
    if (!buffer->strides.empty() && buffer->strides.size() != buffer->shape.size()) {
      Fail(fmt::format("{} has rank {} but {}", buffer->name, buffer->shape.size(),
                       Count(std::ssize(buffer->strides), "stride")),
           true);
    }
    for (const Expr& extent : buffer->shape) {
      Integer(extent, "an extent", needs_leading_extent || &extent != buffer->shape.data());
    }
    for (const Expr& stride : buffer->strides) Integer(stride, "a stride");
    Integer(buffer->elem_offset, "an elem_offset");
    Define(buffer.get());
  }

  void CheckAllreduce(const CallNode& call) {
    if (!reducer_) return Fail("tvm_thread_allreduce stands outside a reduce_scope");
    bool fits = AsInt(call.operands[0]) == std::ssize(reducer_->result);
    for (size_t i = 0; fits && i < reducer_->result.size(); ++i)
      fits = call.operands[i + 1]->type == reducer_->result[i]->type;
    if (!fits) Fail("the values of tvm_thread_allreduce do not fit its reducer");
  }

  void CheckCall(const CallNode& call) {
    const Function* callee = module_.FindCallee(call);
    if (callee && std::ranges::find(result_.callees, callee) == result_.callees.end())
      result_.callees.push_back(callee);
    if (call.builtin == Builtin::kAllreduce && !result_.defect) CheckAllreduce(call);
    if (call.builtin != Builtin::kFunction) return;
    if (!callee) return Fail(fmt::format("the function {} is not defined", call.callee));
    if (callee->body && !callee->is_packed() && callee->params.size() != call.operands.size()) {
      Fail(fmt::format("{} takes {}, not {}", call.callee, Count(std::ssize(callee->params), "argument"),
                       call.operands.size()));
    }
  }

  void Check(const Bind& s) {
    VisitExpr(s.value);
    if (s.var->type != s.value->type) {
      Fail(fmt::format("{} has type {} but is bound to {}", s.var->name, ToString(s.var->type),
                       ToString(s.value->type)));
    }
    Define(s.var.get());
  }

  void Check(const AllocBuffer& s) { DefineBuffer(s.buffer, true); }

  void Check(const DeclBuffer& s) {
    VisitExpr(s.data);
    if (!s.data->type.is_handle()) Fail(fmt::format("the data of {} is not a pointer", s.buffer->name));
    DefineBuffer(s.buffer, false);
  }

  void Check(const Store& s) {
    VisitExpr(s.value);
    VisitAccess(s.access, AccessUse::kStore);
    if (s.value->type != s.access.type()) {
      Fail(fmt::format("a value of type {} is stored where {} holds {}", ToString(s.value->type), s.access.buffer->name,
                       ToString(s.access.type())));
    }
  }

  void Check(const Seq& s) {
    for (const Stmt& stmt : s.stmts) VisitStmt(stmt);
  }

  void Check(const Evaluate& s) { VisitExpr(s.value); }
  void Check(const Assert& s) { Condition(s.condition); }

  void Check(const Reducer& reducer) {
    const Defined::Scope scope(defined_);
    for (size_t i = 0; i < reducer.result.size(); ++i) {
      VisitExpr(reducer.identity[i]);
      const Type type = reducer.result[i]->type;
      if (reducer.lhs[i]->type != type || reducer.rhs[i]->type != type || reducer.identity[i]->type != type)
        Fail("the operands, the result and the identity of a reducer differ in type");
    }
    for (size_t i = 0; i < reducer.result.size(); ++i) {
      Define(reducer.lhs[i].get());
      Define(reducer.rhs[i].get());
    }
    for (const Expr& result : reducer.result) VisitExpr(result);
  }

  void Check(const Attr& s) {
    if (s.role == AttrRole::kAsyncWait) Integer(s.value, "the count of a wait");
    if (s.reducer) Check(*s.reducer);
    const Reducer* outer = std::exchange(reducer_, s.reducer ? s.reducer.get() : reducer_);
    Body(s.body);
    reducer_ = outer;
  }

  void Check(const IfThenElse& s) {
    Condition(s.condition);
    Body(s.then_case);
    Body(s.else_case);
  }

  void Check(const For& s) {
    Integer(s.var, "a loop variable", false);
    for (const Expr& bound : {s.min, s.extent, s.step}) {
      if (bound) Integer(bound, "a loop bound");
    }
    const Defined::Scope scope(defined_);
    Define(s.var.get());
    parallel_loops_ += s.kind == ForKind::kParallel ? 1 : 0;
    s.is_launch ? Body(s.body) : LoopBody(s.body);
    parallel_loops_ -= s.kind == ForKind::kParallel ? 1 : 0;
  }

  void Check(const While& s) {
    Condition(s.condition);
    LoopBody(s.body);
  }

  void Check(const Return& s) {
    if (parallel_loops_ > 0) Fail("return inside a parallel loop");
    if (!s.value->type.is_scalar()) Fail("a vector is returned");
    VisitExpr(s.value);
  }

  void Check(const Break& /*s*/) {
    if (loops_ == 0) Fail("break outside a loop");
  }

  void Check(const Continue& /*s*/) {
    if (loops_ == 0) Fail("continue outside a loop");
  }

  void Check(const MatchBuffer& match) {
    const BufferNode& view = *match.buffer;
    const BufferNode& source = *match.source.buffer;
    Use(match.source.buffer);
    for (const Range& range : match.source.ranges) {
      Integer(range.min, "the start of a region");
      Integer(range.extent, "the extent of a region");
    }
    if (match.source.ranges.size() != source.shape.size() || view.shape.size() > source.shape.size()) {
      Fail(fmt::format("{} of rank {} is matched to a region of rank {} in {} of rank {}", view.name, view.shape.size(),
                       match.source.ranges.size(), source.name, source.shape.size()));
    }
    if (view.dtype != source.dtype) {
      Fail(fmt::format("dtype mismatch: {} is {} but is matched to {}, which is {}", view.name, ToString(view.dtype),
                       source.name, ToString(source.dtype)));
    }
    DefineLayoutVars(match.buffer);
    DefineBuffer(match.buffer, true);
  }

  void Check(const Block& s) {
    if (s.predicate) Condition(s.predicate);
    for (const BlockIter& iter : s.iters) Integer(iter.value, "the value of a block axis");
    const Defined::Scope scope(defined_);
    for (const BlockIter& iter : s.iters) {
      Integer(iter.var, "a block axis", false);
      Define(iter.var.get());
    }
    for (const BlockIter& iter : s.iters) {
      if (s.init && iter.kind == IterKind::kReduce) Integer(iter.domain.min, "the start of a reduce axis");
    }
    for (const Buffer& buffer : s.allocations) DefineBuffer(buffer, true);
    for (const MatchBuffer& match : s.matches) Check(match);
    Body(s.init);
    Body(s.body);
  }

  const Module& module_;
  Inspection result_;
  Defined defined_;
  std::unordered_set<const VarNode*> seen_free_;
  std::vector<std::pair<Var, Stmt>> free_uses_;
  Stmt stmt_;
  const Reducer* reducer_ = nullptr;
  int loops_ = 0;
  int parallel_loops_ = 0;
};

}  // namespace

Inspection Inspect(const Module& module, const Function& function) { return Inspector(module, function).Take(); }

}  // namespace tircheck::ir
