#include "fuzz/traits.h"

#include <array>
#include <set>
#include <utility>

#include "interpreter/word.h"
#include "ir/visitor.h"

namespace tircheck::fuzz {
namespace {

using enum ir::ExprKind;
using interpreter::Mix;

class TraitFinder : public ir::Visitor {
 public:
  void VisitExpr(const ir::Expr& expr) override {
    const ir::ExprKind kind = expr->kind;
    Note(expr->type);
    Note(kind == kFloorDiv || kind == kFloorMod || kind == kDiv || kind == kMod, "division");
    Note(kind == kMin || kind == kMax, "min or max");
    Note((kind >= kLShift && kind <= kBitwiseXor) || kind == kBitwiseNot, "bit operation");
    Note(kind == kAnd || kind == kOr || kind == kNot, "logic");
    Note(kind == kSelect || ir::IsComparison(kind), "condition");
    Note(kind == kShuffle, "shuffle");
    if (const auto* call = expr->As<ir::CallNode>()) Note(ir::IsFloatMath(call->builtin), "math function");
    Visitor::VisitExpr(expr);
  }

  void VisitStmt(const ir::Stmt& stmt) override {
    Note(stmt->As<ir::Bind>() != nullptr, "bind");
    Note(stmt->As<ir::While>() != nullptr, "while");
    Note(stmt->As<ir::Assert>() != nullptr, "assert");
    Note(stmt->As<ir::Break>() || stmt->As<ir::Continue>(), "break or continue");
    if (const auto* loop = stmt->As<ir::For>()) {
      Note(loop->step != nullptr, "loop step");
      Note(ir::AsInt(loop->min) != 0, "loop start");
      Note(!ir::AsInt(loop->extent), "variable extent");
      Note(loop->is_concurrent(), "concurrent loop");
      Note(!loop->thread_tag.empty(), "threads");
    }
    if (const auto* block = stmt->As<ir::Block>()) {
      Note(block->predicate != nullptr, "predicate");
      Note(block->init != nullptr, "reduction");
      Note(!block->matches.empty(), "match_buffer");
    }
    Visitor::VisitStmt(stmt);
  }

  void VisitBufferDefinition(const ir::Buffer& buffer) override {
    Note(buffer->dtype);
    Note(!buffer->strides.empty(), "strides");
  }

  std::set<std::string> found;

 private:
  void Note(bool holds, const char* trait) {
    if (holds) found.insert(trait);
  }
  void Note(ir::Type type) {
    Note(!type.is_scalar(), "vectors");
    Note(type.is_float(), "floats");
    Note(type.is_float() && type.bits < 32, "small floats");
    Note(type.is_integer() && !type.traps(), "wrapping integers");
    Note(type == ir::Type::Int(64), "int64");
  }
};

class EdgeCounter : public ir::Visitor {
 public:
  void Count(const ir::Module& module, int sign) {
    sign_ = sign;
    for (const ir::Function& function : module.functions) {
      if (function.body) VisitStmt(function.body);
    }
  }

  void VisitExpr(const ir::Expr& expr) override {
    const uint64_t outer =
        Enter(static_cast<uint64_t>(expr->kind), (expr->type.is_float() ? 1 : 0) + (expr->type.is_scalar() ? 0 : 2));
    Visitor::VisitExpr(expr);
    parent_ = outer;
  }
  void VisitStmt(const ir::Stmt& stmt) override {
    const auto* loop = stmt->As<ir::For>();
    const uint64_t outer = Enter(64 + stmt->node.index(), loop ? static_cast<uint64_t>(loop->kind) : 0);
    Visitor::VisitStmt(stmt);
    parent_ = outer;
  }

  std::array<int16_t, 2048> counts = {};

 private:
  uint64_t Enter(uint64_t kind, uint64_t detail) {
    int16_t& count = counts[Mix(parent_, kind, detail) % counts.size()];
    count = static_cast<int16_t>(count + sign_);
    return std::exchange(parent_, kind);
  }

  uint64_t parent_ = 0;
  int sign_ = 1;
};

}  // namespace

Traits TraitsOf(const ir::Module& module) {
  TraitFinder finder;
  for (const ir::Function& function : module.functions) {
    for (const ir::Param& param : function.params) {
      if (param.buffer) finder.VisitBufferDefinition(param.buffer);
    }
    if (function.body) finder.VisitStmt(function.body);
  }
  return {finder.found.begin(), finder.found.end()};
}

bool HasThreads(const ir::Stmt& body, bool counts_virtual) {
  bool has_threads = false;
  ir::ForEachStmt(body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt->As<ir::For>();
    has_threads |= loop && !loop->thread_tag.empty() && (counts_virtual || !loop->thread_tag.starts_with("vthread"));
  });
  return has_threads;
}

void AddNovelties(const std::string& pass, const ir::Module& before, const ir::Module& after,
                  std::vector<uint64_t>& keys) {
  EdgeCounter counter;
  counter.Count(before, -1);
  counter.Count(after, 1);
  uint64_t name = 0;
  for (const char c : pass) name = Mix(name, c);
  for (size_t edge = 0; edge < counter.counts.size(); ++edge) {
    // SQLite's integers are signed.
    if (counter.counts[edge] != 0) keys.push_back(Mix(name, edge, counter.counts[edge] > 0 ? 1 : 0) >> 1);
  }
}

}  // namespace tircheck::fuzz
