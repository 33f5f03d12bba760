#include "verifier/fingerprint/straighten.h"

#include <unordered_set>

#include "ir/equal.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"
#include "verifier/fingerprint/conversions.h"

namespace tircheck::verifier {
namespace {

using enum ir::ExprKind;
using ir::Expr;
using ir::Stmt;

Expr Choose(const Expr& condition, const Expr& a, const Expr& b) {
  return ir::Call(a->type, ir::Builtin::kIfThenElse, {condition, a, b});
}

/// Whether running it with its stores disabled has no effect.
bool OnlyStores(const Stmt& body) {
  bool is_plain = true;
  ir::ForEachStmt(body, [&](const Stmt& stmt) {
    const auto* bind = stmt->As<ir::Bind>();
    const auto* loop = stmt->As<ir::For>();
    is_plain &= stmt->As<ir::Store>() || stmt->As<ir::Seq>() || stmt->As<ir::IfThenElse>() || stmt->As<ir::Block>() ||
                stmt->As<ir::Evaluate>() || (bind && !bind->var->type.is_handle()) ||
                (loop && loop->kind != ir::ForKind::kThreadBinding);
  });
  ir::ForEachExpr(body, [&](const Expr& expr) {
    is_plain &= expr->kind != kCall || (!ir::HasEffects(expr) && !ir::AsCall(expr, ir::Builtin::kAssume));
  });
  return is_plain;
}

class Straightener : public ir::Rewriter {
 public:
  explicit Straightener(Straightening wanted) : wanted_(wanted) {}

  Stmt RewriteStmt(const Stmt& stmt) override {
    const auto* branch = stmt->As<ir::IfThenElse>();
    if (wanted_.branches && branch && IsData(branch->condition) && OnlyStores(stmt)) return Flatten(*branch, stmt->line);
    Stmt result = Rewriter::RewriteStmt(stmt);
    if (const auto* bind = result->As<ir::Bind>(); bind && (IsData(bind->value) || bind->var->type.is_float())) {
      data_.insert(bind->var.get());
      if (guard_) return ir::MakeStmt(ir::Bind{bind->var, Guarded(bind->value)}, stmt->line);
    }
    const auto* store = result->As<ir::Store>();
    if (!guard_ || !store) return result;
    return ir::MakeStmt(ir::Store{store->access, Choose(guard_, store->value, ir::Load(store->access))}, stmt->line);
  }

  Expr RewriteExpr(const Expr& expr) override {
    const bool may_convert = wanted_.conversions && expr->type.is_float() && ir::AsCall(expr, ir::Builtin::kReinterpret);
    const Expr cast = may_convert ? RecogniseConversion(expr) : nullptr;
    has_changed |= cast != nullptr;
    return Rewriter::RewriteExpr(cast ? cast : expr);
  }

  bool has_changed = false;

 private:
  bool IsData(const Expr& expr) const {
    return ir::Contains(expr, [&](const Expr& part) {
      return part->kind == kLoad || data_.contains(part.get()) || (part->kind == kVar && part->type.is_float());
    });
  }

  Expr Guarded(const Expr& value) const { return guard_ ? Choose(guard_, value, ir::Constant(value->type, 0)) : value; }

  Stmt Flatten(const ir::IfThenElse& branch, int line) {
    has_changed = true;
    const Expr test = ir::Cast(ir::Type::Bool(), RewriteExpr(branch.condition));
    const auto* first = branch.then_case->As<ir::Store>();
    const auto* second = branch.else_case ? branch.else_case->As<ir::Store>() : nullptr;
    // The cell may hold nothing yet, so one that both sides store to must not be read.
    if (first && second && ir::Equal(ir::Load(first->access), ir::Load(second->access)))
      return RewriteStmt(ir::MakeStmt(ir::Store{first->access, Choose(test, first->value, second->value)}, line));
    const ir::Var holds = ir::NewVar("holds", test->type);
    std::vector<Stmt> stmts{ir::MakeStmt(ir::Bind{holds, Guarded(test)}, line)};
    const Expr outer = guard_;
    const Expr fails = Guarded(ir::Not(holds));
    for (const auto& [guard, body] : {std::pair<Expr, Stmt>(holds, branch.then_case), {fails, branch.else_case}}) {
      guard_ = guard;
      // It stays a branch, to keep what it defines to itself.
      if (body) stmts.push_back(ir::MakeStmt(ir::IfThenElse{ir::IntImm(test->type, 1), RewriteStmt(body)}, line));
    }
    guard_ = outer;
    return ir::MakeSeq(stmts);
  }

  Straightening wanted_;
  std::unordered_set<const ir::ExprNode*> data_;
  /// Null outside a flattened branch.
  Expr guard_;
};

}  // namespace

std::optional<ir::Module> Straighten(const ir::Module& module, Straightening wanted) {
  Straightener straightener(wanted);
  ir::Module result = module;
  for (ir::Function& function : result.functions) {
    if (function.body) function.body = straightener.RewriteStmt(function.body);
  }
  return straightener.has_changed ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace tircheck::verifier
