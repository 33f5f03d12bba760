#include "fuzz/generate/expressions.h"
#include "fuzz/reduce/edits.h"
#include "ir/equal.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"

namespace tircheck::fuzz {
namespace {

using ir::Expr;
using ir::MakeStmt;
using ir::Stmt;

Stmt Substitute(const Stmt& stmt, const ir::Var& var, const Expr& value) {
  return ir::Substitute(stmt, {{var, value}});
}

class Tidier : public ir::Rewriter {
 public:
  Expr RewriteExpr(const Expr& expr) override { return expr; }
  Stmt RewriteStmt(const Stmt& stmt) override {
    Stmt result = Rewriter::RewriteStmt(stmt);
    if (!result->As<ir::Seq>()) return result;
    std::vector<Stmt> stmts = result->As<ir::Seq>()->stmts;
    std::erase_if(
        stmts, [](const Stmt& each) { return each->As<ir::Evaluate>() && ir::AsInt(each->As<ir::Evaluate>()->value); });
    return ir::MakeSeq(stmts);
  }
};

/// Adds a copy of the node with one change.
template <typename Node>
void Vary(std::vector<Stmt>& options, Node node, const auto& change) {
  change(node);
  options.push_back(MakeStmt(std::move(node)));
}

Stmt WithInnermost(const Stmt& nest, const Stmt& body) {
  if (!nest->As<ir::For>()) return body;
  ir::For loop = *nest->As<ir::For>();
  loop.body = WithInnermost(loop.body, body);
  return MakeStmt(loop);
}

void Simplify(const ir::For& loop, std::vector<Stmt>& options) {
  const Expr zero = ir::IntImm(loop.var->type, 0);
  options.push_back(Substitute(loop.body, loop.var, loop.min));
  if (const auto extent = ir::AsInt(loop.extent); extent > 1 && ir::AsInt(loop.min) == 0)
    options.push_back(Substitute(loop.body, loop.var, ir::IntImm(loop.var->type, *extent - 1)));
  Vary(options, loop, [](ir::For& s) { s = {s.var, s.min, s.extent, s.body, ir::ForKind::kSerial, s.step}; });
  if (loop.step) Vary(options, loop, [](ir::For& s) { s.step = nullptr; });
  // A perfect nest over a block becomes one plain loop for each axis.
  Stmt inner = loop.body;
  while (inner->As<ir::For>()) inner = inner->As<ir::For>()->body;
  if (!inner->As<ir::Block>() || inner->As<ir::Block>()->iters.empty()) return;
  ir::Block block = *inner->As<ir::Block>();
  for (size_t i = 0; i < block.iters.size(); ++i) {
    if (block.iters[i].value != loop.var) continue;
    // The loop goes, and with it the axis that it feeds.
    ir::Block fewer = block;
    fewer.iters.erase(fewer.iters.begin() + static_cast<ptrdiff_t>(i));
    const auto* update = fewer.body->As<ir::Store>();
    if (fewer.init && update && ir::IsBinary(update->value->kind) &&
        !std::ranges::contains(fewer.iters, ir::IterKind::kReduce, &ir::BlockIter::kind)) {
      fewer.body = MakeStmt(ir::Store{update->access, update->value->operands[1]});
      fewer.init = nullptr;
    }
    options.push_back(
        Substitute(Substitute(WithInnermost(loop.body, MakeStmt(fewer)), block.iters[i].var, zero), loop.var, zero));
  }
  block.predicate = nullptr;
  for (ir::BlockIter& iter : block.iters) iter.value = ir::NewVar("i", iter.var->type);
  Stmt nest = MakeStmt(block);
  for (size_t i = block.iters.size(); i-- > 0;)
    nest = Loop(ir::AsVar(block.iters[i].value), block.iters[i].domain.extent, nest);
  options.push_back(nest);
}

void Simplify(const ir::Block& block, std::vector<Stmt>& options) {
  std::unordered_map<ir::Var, Expr> axes;
  for (const ir::BlockIter& iter : block.iters) axes[iter.var] = iter.value;
  std::vector<Stmt> opened;
  for (const ir::Buffer& buffer : block.allocations) opened.push_back(MakeStmt(ir::AllocBuffer{buffer}));
  opened.push_back(block.body);
  options.push_back(ir::Substitute(ir::MakeSeq(opened), axes));
  const auto* update = block.body->As<ir::Store>();
  if (block.init && update && ir::IsBinary(update->value->kind) && !update->value->type.is_bool() &&
      update->value->type == update->value->operands[0]->type) {
    Vary(options, block, [&](ir::Block& s) {
      const std::vector<Expr>& terms = update->value->operands;
      s.init = MakeStmt(ir::Store{update->access, ir::Constant(update->value->type, 0)});
      s.body = MakeStmt(ir::Store{update->access, ir::Binary(ir::ExprKind::kAdd, terms[0], terms[1])});
    });
  }
  if (block.predicate) Vary(options, block, [](ir::Block& s) { s.predicate = nullptr; });
  if (!block.annotations.empty()) Vary(options, block, [](ir::Block& s) { s.annotations.clear(); });
  if (!block.matches.empty()) Vary(options, block, [](ir::Block& s) { s.matches.pop_back(); });
  for (size_t i = 0; i < block.allocations.size(); ++i)
    Vary(options, block, [&](ir::Block& s) { s.allocations.erase(s.allocations.begin() + static_cast<ptrdiff_t>(i)); });
  for (size_t i = 0; i < block.iters.size(); ++i) {
    ir::Block fewer = block;
    fewer.iters.erase(fewer.iters.begin() + static_cast<ptrdiff_t>(i));
    const auto reduces = [](const ir::BlockIter& iter) { return iter.kind == ir::IterKind::kReduce; };
    if (std::ranges::none_of(fewer.iters, reduces) && fewer.init) {
      fewer.body = ir::MakeSeq({fewer.init, fewer.body});
      fewer.init = nullptr;
    }
    options.push_back(Substitute(MakeStmt(fewer), block.iters[i].var, block.iters[i].domain.min));
  }
}

std::vector<Stmt> Simpler(const Stmt& stmt) {
  std::vector<Stmt> options{ir::MakeSeq({})};
  if (const auto* loop = stmt->As<ir::For>()) Simplify(*loop, options);
  if (const auto* block = stmt->As<ir::Block>()) Simplify(*block, options);
  if (const auto* loop = stmt->As<ir::While>()) options.push_back(loop->body);
  if (const auto* attr = stmt->As<ir::Attr>()) options.push_back(attr->body);
  if (const auto* branch = stmt->As<ir::IfThenElse>()) {
    options.push_back(branch->then_case);
    if (branch->else_case)
      options.insert(options.end(),
                     {branch->else_case, MakeStmt(ir::IfThenElse{branch->condition, branch->then_case})});
  }
  if (const auto* seq = stmt->As<ir::Seq>()) {
    const auto without = [&](size_t first, size_t end) {
      std::vector<Stmt> rest = seq->stmts;
      rest.erase(rest.begin() + static_cast<ptrdiff_t>(first), rest.begin() + static_cast<ptrdiff_t>(end));
      return ir::MakeSeq(rest);
    };
    const size_t count = seq->stmts.size();
    if (count > 2) options.insert(options.end(), {without(0, count / 2), without(count / 2, count)});
    for (size_t i = count; i-- > 0;) {
      const auto* bind = seq->stmts[i]->As<ir::Bind>();
      options.push_back(bind ? Substitute(without(i, i + 1), bind->var, bind->value) : without(i, i + 1));
    }
  }
  return options;
}

std::vector<Expr> Simpler(const Expr& expr, const std::vector<ir::Param>& params) {
  std::vector<Expr> options;
  const ir::Type type = expr->type;
  if (type.is_handle() || type.is_void() || expr->kind == ir::ExprKind::kStringImm) return options;
  for (const int value : {0, 1, 2}) {
    if (value < 2 || !type.is_bool()) options.push_back(ir::Constant(type, value));
  }
  if (const auto value = ir::AsInt(expr); value && !type.is_bool()) {
    for (const int64_t smaller : {*value / 2, *value > 0 ? *value - 1 : *value + 1, std::abs(*value)})
      options.push_back(ir::IntImm(type, std::min(smaller, type.highest() < 0 ? smaller : type.highest())));
  }
  if (ir::IsBinary(expr->kind) && expr->kind < ir::ExprKind::kEQ && !type.is_bool())
    options.push_back(ir::Binary(ir::ExprKind::kAdd, expr->operands[0], expr->operands[1]));
  std::vector<Expr> parts;
  ir::ForEachExpr(expr, [&](const Expr& part) {
    if (part != expr && part->depth + 3 >= expr->depth && part->type.lanes == type.lanes && !part->type.is_handle() &&
        part->kind != ir::ExprKind::kIntImm && part->kind != ir::ExprKind::kStringImm)
      parts.push_back(part);
  });
  for (const Expr& part : parts) {
    if (part->type == type || !type.is_bool()) options.push_back(As(type, part));
  }
  if (const auto* load = expr->As<ir::AccessNode>(); load && type.is_scalar()) {
    for (const ir::Param& param : params) {
      if (!param.buffer || param.buffer == load->access.buffer) continue;
      ir::Access access{param.buffer, load->access.indices};
      access.indices.resize(param.buffer->shape.size(), ir::IntImm(param.buffer->index_type(), 0));
      if (access.type().is_scalar()) options.push_back(As(type, ir::Load(access)));
    }
  }
  return options;
}

/// Finds one statement or expression by its number, or replaces it. Annotations are not counted.
template <typename Node>
class Editor : public ir::Rewriter {
 public:
  Editor(int site, Node replacement) : left_(site), replacement_(std::move(replacement)) {}

  Node found;

  Expr RewriteExpr(const Expr& expr) override {
    if constexpr (std::is_same_v<Node, Expr>) {
      if (left_-- == 0) return found = replacement_ ? replacement_ : expr;
      return Rewriter::RewriteExpr(expr);
    }
    return expr;
  }
  Stmt RewriteStmt(const Stmt& stmt) override {
    if constexpr (std::is_same_v<Node, Stmt>) {
      if (left_-- == 0) return found = replacement_ ? replacement_ : stmt;
    }
    return Rewriter::RewriteStmt(stmt);
  }
  ir::Annotation RewriteAnnotation(ir::Annotation annotation) override { return annotation; }

 private:
  int left_;
  Node replacement_;
};

template <typename Node>
std::optional<std::vector<Case>> Edits(const Case& given, int site, const auto& simpler) {
  const Stmt& body = given.program.functions[0].body;
  Editor<Node> finder(site, nullptr);
  finder.RewriteStmt(body);
  if (!finder.found) return std::nullopt;
  std::vector<Case> cases;
  for (const Node& option : simpler(finder.found))
    cases.push_back(WithBody(given, Editor<Node>(site, option).RewriteStmt(body)));
  return cases;
}

}  // namespace

Case WithBody(Case given, const Stmt& body) {
  given.program.functions[0].body = Tidier().RewriteStmt(body);
  return given;
}

std::optional<std::vector<Case>> StatementEdits(const Case& given, int site) {
  return Edits<Stmt>(given, site, [](const Stmt& stmt) { return Simpler(stmt); });
}

std::optional<std::vector<Case>> ExpressionEdits(const Case& given, int site) {
  return Edits<Expr>(given, site, [&](const Expr& expr) { return Simpler(expr, given.program.functions[0].params); });
}

}  // namespace tircheck::fuzz
