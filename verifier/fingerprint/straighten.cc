#include "verifier/fingerprint/straighten.h"

#include <fmt/core.h>

#include <algorithm>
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

std::unordered_map<ir::Buffer, size_t> ConstantParameters(const ir::Function& function) {
  std::unordered_map<ir::Buffer, size_t> constants;
  for (size_t i = 0; i < function.params.size(); ++i) constants[function.params[i].buffer] = i;
  ir::ForEachStmt(function.body, [&](const Stmt& stmt) {
    if (const auto* store = stmt->As<ir::Store>()) constants.erase(store->access.buffer);
    for (size_t i = 0; stmt->As<ir::Block>() && i < stmt->As<ir::Block>()->matches.size(); ++i)
      constants.erase(stmt->As<ir::Block>()->matches[i].source.buffer);
  });
  ir::ForEachExpr(function.body, [&](const Expr& expr) {
    if (const auto* ref = expr->As<ir::BufferRefNode>()) constants.erase(ref->buffer);
    if (expr->kind == kAddressOf) constants.erase(expr->As<ir::AccessNode>()->access.buffer);
    // Its destinations are written as loads.
    if (ir::AsCall(expr, ir::Builtin::kAllreduce)) constants.clear();
  });
  return constants;
}

class Straightener : public ir::Rewriter {
 public:
  explicit Straightener(Straightening wanted) : wanted_(wanted) {}

  Stmt RewriteStmt(const Stmt& stmt) override {
    const auto* branch = stmt->As<ir::IfThenElse>();
    if (wanted_.branches && branch && IsData(branch->condition) && OnlyStores(stmt))
      return Flatten(*branch, stmt->line);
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
    if (const auto* load = expr->As<ir::AccessNode>(); load && wanted_.branches && IsGather(*load))
      return Gather(*load);
    const bool may_convert =
        wanted_.conversions && expr->type.is_float() && ir::AsCall(expr, ir::Builtin::kReinterpret);
    const Expr cast = may_convert ? RecogniseConversion(expr) : nullptr;
    has_changed |= cast != nullptr;
    return Rewriter::RewriteExpr(cast ? cast : expr);
  }

  bool has_changed = false;
  /// The parameters whose contents never change, with their positions.
  std::unordered_map<ir::Buffer, size_t> constants;

 private:
  bool IsData(const Expr& expr) const {
    return ir::Contains(expr, [&](const Expr& part) {
      return part->kind == kLoad || data_.contains(part.get()) || (part->kind == kVar && part->type.is_float());
    });
  }

  bool IsGather(const ir::AccessNode& load) const {
    return load.kind == kLoad && constants.contains(load.access.buffer) && load.type.is_scalar() && !load.access.mask &&
           std::ranges::any_of(load.access.indices, [&](const Expr& index) { return IsData(index); });
  }

  Expr Gather(const ir::AccessNode& load) {
    has_changed = true;
    std::vector<ir::Var> indices;
    for (const Expr& index : load.access.indices) indices.push_back(ir::NewVar("index", index->type));
    const auto function = [&](ir::Type type, const char* name) {
      std::vector<Expr> arguments{
          ir::StringImm(fmt::format("{} of parameter {}", name, constants.at(load.access.buffer)))};
      arguments.insert(arguments.end(), indices.begin(), indices.end());
      return ir::Call(type, ir::Builtin::kCallPureExtern, std::move(arguments));
    };
    constexpr ir::Type kInt = ir::Type::Int(32);
    const Expr risk = ir::Binary(kDiv, ir::IntImm(kInt, 1), function(kInt, "the bounds"));
    Expr value =
        Choose(ir::Cast(ir::Type::Bool(), risk), function(load.type, "an element"), ir::Constant(load.type, 0));
    for (size_t i = 0; i < indices.size(); ++i) value = ir::Let(indices[i], RewriteExpr(load.access.indices[i]), value);
    return value;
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
    if (function.body && module.functions.size() == 1) straightener.constants = ConstantParameters(function);
    if (function.body) function.body = straightener.RewriteStmt(function.body);
  }
  return straightener.has_changed ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace tircheck::verifier
