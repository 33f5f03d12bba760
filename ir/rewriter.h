// The base of every transformation. Unlike Visitor it also reaches hints, which must stay in step with the code.
#pragma once

#include <unordered_map>

#include "ir/stmt.h"

namespace tircheck::ir {

/// Each hook rebuilds its node from rewritten children. An override calls it to go on.
class Rewriter {
 public:
  virtual ~Rewriter() = default;

  virtual Expr RewriteExpr(const Expr& expr);
  virtual Stmt RewriteStmt(const Stmt& stmt);
  /// Every load, store and `address_of` passes through here.
  virtual Access RewriteAccess(const Access& access, AccessUse use);
  virtual Region RewriteRegion(const Region& region);
  virtual Annotation RewriteAnnotation(Annotation annotation);

  /// Rewrites the layout of a buffer where it is defined. If that changes it, later uses get the new buffer.
  Buffer RewriteBufferDefinition(const Buffer& buffer);
  /// The buffer that now stands for `buffer`.
  Buffer Current(const Buffer& buffer) const;

 private:
  std::unordered_map<Buffer, Buffer> replaced_;
};

Expr Substitute(const Expr& expr, const std::unordered_map<Var, Expr>& values);
Stmt Substitute(const Stmt& stmt, const std::unordered_map<Var, Expr>& values);

}  // namespace tircheck::ir
