// Both programs get external calls that show their values.
#include "verifier/adapt/internals.h"

#include <map>

#include "ir/error.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"
#include "verifier/judge.h"

namespace tircheck::verifier {
namespace {

using ir::Stmt;
using Allocations = std::map<std::string, ir::Buffer>;

Stmt Show(const ir::Expr& value) {
  return ir::MakeStmt(
      ir::Evaluate{ir::Call(ir::Type::Void(), ir::Builtin::kCallExtern, {ir::StringImm("show"), value})});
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

/// The entry comes first.
ir::Module Showing(const Subject& subject, const Allocations& own, const Allocations& others) {
  ir::Module module{subject.module.source};
  for (const ir::Function* each : subject.functions)
    module.functions.emplace_back(*each).body = Evaluations().RewriteStmt(each->body);
  ir::Function& function = module.functions[0];
  const ir::Block* root = function.body->As<ir::Block>();
  std::vector<Stmt> body{root ? root->body : function.body};
  for (const auto& [name, buffer] : own) {
    if (others.contains(name)) body.push_back(Show(ir::BufferData(buffer)));
  }
  ir::Block block = root ? *root : ir::Block{};
  block.body = ir::MakeSeq(body);
  function.body = root ? ir::MakeStmt(std::move(block)) : block.body;
  return module;
}

}  // namespace

std::optional<Verdict> JudgeInternals(const Subject& before, const Subject& after, const Options& options) {
  Allocations first;
  Allocations second;
  for (const bool shows_allocations : {false, true}) {
    if (shows_allocations) Collect(before.entry.body, first);
    if (shows_allocations) Collect(after.entry.body, second);
    try {
      const ir::Module a = Showing(before, first, second);
      const ir::Module b = Showing(after, second, first);
      Verdict verdict = Judge(Subject(a, a.functions[0]), Subject(b, b.functions[0]), options, true);
      // Showing a value is a fault only if it is uninitialised.
      if (verdict.status == Verdict::Status::kInvalid && verdict.kind != FaultKind::kUninitialized) return verdict;
      verdict.reason = "nothing leaves the function, but in what it evaluates and stores " + verdict.reason;
      if (verdict.passes()) return verdict;
    } catch (const Unsupported&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace tircheck::verifier
