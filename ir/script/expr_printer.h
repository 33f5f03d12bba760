// Prints expressions as TVMScript. Where TVM's parser would fold an operator, the node is spelled out instead.
#pragma once

#include <string>

#include "ir/stmt.h"

namespace tircheck::ir::script {

class ExprPrinter {
 public:
  virtual ~ExprPrinter() = default;

  std::string Print(const Expr& expr) { return Print(expr, 0); }
  std::string Print(const Annotation& annotation);
  std::string Print(const Region& region);
  /// `A[i, j]`, without the mask.
  std::string Print(const Access& access);
  std::string PrintList(const std::vector<Expr>& exprs);
  /// `min + extent`, as loops and regions are written.
  std::string PrintStop(const Range& range);

 protected:
  /// Whether TVM must be able to parse the text, and not just a person.
  virtual bool is_for_tvm() const { return false; }
  virtual std::string NameOf(const Var& var) { return var->name; }
  virtual std::string NameOf(const Buffer& buffer) { return buffer->name; }
  virtual std::string NameOfFunction(const std::string& name) { return name; }

 private:
  /// In brackets if its operator binds more loosely than `context`.
  std::string Print(const Expr& expr, int context);
  std::string PrintBinary(const ExprNode& expr, int context);
  std::string PrintCall(const CallNode& call);
};

std::string Quote(std::string_view text);
/// `T.int32`, or `T.handle("float32", "global")`.
std::string PrintType(Type type, const Pointee& pointee = {});

}  // namespace tircheck::ir::script
