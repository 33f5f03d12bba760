#include "ir/stmt.h"

#include <algorithm>
#include <array>

#include "ir/error.h"

namespace tircheck::ir {

const Annotation* Find(const Annotations& annotations, std::string_view key) {
  for (const auto& [name, value] : annotations) {
    if (name == key) return &value;
  }
  return nullptr;
}

Stmt MakeStmt(StmtNode::Variant node, int line) {
  return std::make_shared<const StmtNode>(StmtNode{std::move(node), line});
}

Stmt MakeSeq(const std::vector<Stmt>& stmts) {
  std::vector<Stmt> flat;
  flat.reserve(stmts.size());
  for (const Stmt& stmt : stmts) {
    if (const auto* seq = stmt->As<Seq>()) {
      flat.insert(flat.end(), seq->stmts.begin(), seq->stmts.end());
    } else {
      flat.push_back(stmt);
    }
  }
  if (flat.empty()) return MakeStmt(Evaluate{IntImm(Type::Int(32), 0)});
  return flat.size() == 1 ? flat[0] : MakeStmt(Seq{std::move(flat)});
}

bool IsStatementCall(std::string_view name) {
  return name == "break_loop" || name == "continue_loop" || name == "masked_store";
}

Stmt MakeStatementCall(std::string_view name, const std::vector<Expr>& arguments, int line) {
  if (name == "break_loop") return MakeStmt(Break{}, line);
  if (name == "continue_loop") return MakeStmt(Continue{}, line);
  if (name == "masked_store" && arguments.size() >= 3 && arguments[0]->kind == ExprKind::kBuffer) {
    Access access{
        arguments[0]->As<BufferRefNode>()->buffer, {arguments.begin() + 2, arguments.end() - 1}, arguments.back()};
    return MakeStmt(Store{std::move(access), arguments[1]}, line);
  }
  return nullptr;
}

void RequireHint(std::string_view attr_key) {
  static constexpr auto kMeaningful = std::to_array<std::string_view>(
      {"thread_extent", "virtual_thread", "reduce_scope", "async_scope", "async_commit_queue_scope",
       "async_wait_queue_scope", "async_wait_inflight_count", "pragma_debug_skip_region", "pragma_import_c",
       "pragma_import_llvm", "tirx.device_entry"});
  if (std::ranges::find(kMeaningful, attr_key) != kMeaningful.end()) {
    throw Unsupported("the attribute " + std::string(attr_key));
  }
}

}  // namespace tircheck::ir
