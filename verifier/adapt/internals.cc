// Both programs get external calls that show their values.
#include "verifier/adapt/internals.h"

#include <map>

#include "ir/error.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"
#include "verifier/adapt/adaptation.h"
#include "verifier/judge.h"

namespace tircheck::verifier {
namespace {

using ir::Stmt;
using Allocations = std::map<std::string, ir::Buffer>;

Stmt Show(const ir::Expr& value) {
  return ir::MakeStmt(ir::Evaluate{ir::Call(ir::Type::Void(), ir::Builtin::kCallExtern, {ir::StringImm("show"), value})});
}

class Evaluations final : public ir::Rewriter {
 public:
  Stmt RewriteStmt(const Stmt& stmt) override {
    const auto* evaluate = stmt->As<ir::Evaluate>();
    const bool has_value = evaluate && !ir::AsInt(evaluate->value) && !ir::HasEffects(evaluate->value) &&
                           !evaluate->value->type.is_void() && !evaluate->value->type.is_handle();
    return has_value ? Show(evaluate->value) : Rewriter::RewriteStmt(stmt);
  }
};

/// Those that live to the function's end.
void Collect(const Stmt& stmt, Allocations& found) {
  if (const auto* allocation = stmt->As<ir::AllocBuffer>()) found[allocation->buffer->name] = allocation->buffer;
  for (size_t i = 0; stmt->As<ir::Seq>() && i < stmt->As<ir::Seq>()->stmts.size(); ++i) {
    if (const Stmt& part = stmt->As<ir::Seq>()->stmts[i]; !part->As<ir::Block>()) Collect(part, found);
  }
  if (const auto* root = stmt->As<ir::Block>()) {
    for (const ir::Buffer& buffer : root->allocations) found[buffer->name] = buffer;
    if (!root->body->As<ir::Block>()) Collect(root->body, found);
  }
}

ir::Function Showing(ir::Function function, const Allocations& own, const Allocations& others) {
  const ir::Block* root = function.body->As<ir::Block>();
  std::vector<Stmt> body{root ? root->body : function.body};
  for (const auto& [name, buffer] : own) {
    if (others.contains(name)) body.push_back(Show(ir::BufferData(buffer)));
  }
  ir::Block block = root ? *root : ir::Block{};
  block.body = Evaluations().RewriteStmt(ir::MakeSeq(body));
  function.body = root ? ir::MakeStmt(std::move(block)) : block.body;
  return function;
}

}  // namespace

std::optional<Verdict> JudgeInternals(const Subject& before, const Subject& after, const Options& options) {
  Allocations first;
  Allocations second;
  for (const bool shows_allocations : {false, true}) {
    if (shows_allocations) Collect(before.entry.body, first);
    if (shows_allocations) Collect(after.entry.body, second);
    try {
      Draft a(before);
      Draft b(after);
      a.Replace(Showing(before.entry, first, second));
      b.Replace(Showing(after.entry, second, first));
      const Subject shown = a.subject();
      Verdict verdict = Judge(shown, b.subject(), options, true);
      verdict.reason = "nothing leaves the function, but in what it evaluates and stores " + verdict.reason;
      if (verdict.passes()) return verdict;
    } catch (const Unsupported&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace tircheck::verifier
