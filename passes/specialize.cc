// A buffer whose layout mentions a replaced variable becomes a new buffer, which Rewriter then puts in every access.
#include <algorithm>

#include "ir/arithmetic.h"
#include "ir/rewriter.h"
#include "passes/passes.h"
#include "passes/simplify.h"

namespace tircheck::passes {
namespace {

class Specializer final : public ir::Rewriter {
 public:
  explicit Specializer(const std::unordered_map<ir::Var, ir::Expr>& values) : values_(values) {}

  ir::Expr RewriteExpr(const ir::Expr& expr) override {
    if (const auto value = values_.find(ir::AsVar(expr)); value != values_.end())
      return ir::Convert(expr->type, value->second);
    const ir::Expr result = Rewriter::RewriteExpr(expr);
    return result == expr ? expr : Fold(result);
  }

 private:
  const std::unordered_map<ir::Var, ir::Expr>& values_;
};

}  // namespace

ir::Function Specialize(const ir::Function& function, const std::unordered_map<ir::Var, ir::Expr>& values) {
  Specializer specializer(values);
  ir::Function result = function;
  std::erase_if(result.params, [&](const ir::Param& param) { return values.contains(param.var); });
  for (ir::Param& param : result.params) {
    if (!param.buffer) continue;
    param.buffer = specializer.RewriteBufferDefinition(param.buffer);
    if (std::ranges::any_of(ir::LayoutOf(*param.buffer),
                            [](const ir::Expr& part) { return ir::AsInt(part).value_or(0) < 0; }))
      throw Refusal("an extent, a stride or the offset of " + param.name() + " would be negative");
  }
  result.body = specializer.RewriteStmt(function.body);
  return result;
}

}  // namespace tircheck::passes
