#include "ir/stmt.h"

#include <algorithm>
#include <array>

#include "ir/error.h"
#include "ir/threads.h"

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
  return name == "break_loop" || name == "continue_loop" || name == "masked_store" || name == "thread_return";
}

Stmt MakeStatementCall(std::string_view name, const std::vector<Expr>& arguments, int line) {
  if (name == "break_loop") return MakeStmt(Break{}, line);
  if (name == "continue_loop") return MakeStmt(Continue{}, line);
  if (name == "thread_return") return MakeStmt(Return{IntImm(Type::Int(32), 0)}, line);
  if (name == "masked_store" && arguments.size() >= 3 && arguments[0]->kind == ExprKind::kBuffer) {
    Access access{
        arguments[0]->As<BufferRefNode>()->buffer, {arguments.begin() + 2, arguments.end() - 1}, arguments.back()};
    return MakeStmt(Store{std::move(access), arguments[1]}, line);
  }
  return nullptr;
}

void RequireKnownAttr(std::string_view key) {
  static constexpr auto kUnknown =
      std::to_array<std::string_view>({"thread_extent", "virtual_thread", "pragma_debug_skip_region", "pragma_import_c",
                                       "pragma_import_llvm", "tirx.device_entry"});
  if (std::ranges::find(kUnknown, key) != kUnknown.end()) throw Unsupported("the attribute " + std::string(key));
}

Stmt MakeAttr(Attr attr, int line) {
  using enum AttrRole;
  static constexpr auto kRoles = std::to_array<std::pair<std::string_view, AttrRole>>({
      {"reduce_scope", kReduceScope},
      {"async_scope", kAsyncScope},
      {"async_commit_queue_scope", kAsyncCommit},
      {"async_wait_queue_scope", kAsyncQueue},
      {"async_wait_inflight_count", kAsyncWait},
  });
  RequireKnownAttr(attr.key);
  if (attr.key == "fragment_shape" || attr.key == "fragment_layout") {
    std::vector<Stmt> stmts = attr.body->As<Seq>() ? attr.body->As<Seq>()->stmts : std::vector{attr.body};
    if (!stmts[0]->As<AllocBuffer>() || attr.value->kind != ExprKind::kStringImm)
      throw Unsupported("the attribute " + attr.key + ", apart from its allocation");
    AllocBuffer allocation = *stmts[0]->As<AllocBuffer>();
    allocation.annotations.emplace_back(attr.key, Annotation{Annotation::Kind::kString, attr.value});
    stmts[0] = MakeStmt(std::move(allocation), stmts[0]->line);
    return MakeSeq(stmts);
  }
  for (const auto& [key, role] : kRoles) attr.role = key == attr.key ? role : attr.role;
  if ((attr.key == "target" || attr.key == "device_scope") && ThreadUseOf(attr.body).has_threads)
    attr.role = kDeviceRegion;
  if (attr.role == kReduceScope && !attr.reducer) throw Unsupported("a reduce_scope that holds no reducer");
  return MakeStmt(std::move(attr), line);
}

Stmt MakeLaunch(Var var, std::string tag, Expr extent, Stmt body, int line) {
  const Expr zero = IntImm(extent->type, 0);
  return MakeStmt(For{.var = std::move(var),
                      .min = zero,
                      .extent = std::move(extent),
                      .body = std::move(body),
                      .kind = ForKind::kThreadBinding,
                      .thread_tag = std::move(tag),
                      .is_launch = true},
                  line);
}

}  // namespace tircheck::ir
