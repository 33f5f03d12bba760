// Read-only walks. They follow what a program evaluates, and leave out hints: annotations, the values of attributes
// that mean nothing, and a block's reads and writes.
#pragma once

#include <functional>

#include "ir/stmt.h"

namespace tircheck::ir {

/// Each hook visits the children. An override calls it to go on.
class Visitor {
 public:
  virtual ~Visitor() = default;

  virtual void VisitExpr(const Expr& expr);
  virtual void VisitStmt(const Stmt& stmt);
  /// Every load, store and `address_of` passes through here.
  virtual void VisitAccess(const Access& access, AccessUse use);
  /// Where a buffer is allocated, declared or matched.
  virtual void VisitBufferDefinition(const Buffer& buffer);
};

/// Calls `visit` on every expression below, parents first.
void ForEachExpr(const Expr& root, const std::function<void(const Expr&)>& visit);
void ForEachExpr(const Stmt& root, const std::function<void(const Expr&)>& visit);
void ForEachStmt(const Stmt& root, const std::function<void(const Stmt&)>& visit);

bool Contains(const Expr& root, const std::function<bool(const Expr&)>& test);
/// Whether evaluating it can do more than give a value.
bool HasEffects(const Expr& expr);

}  // namespace tircheck::ir
