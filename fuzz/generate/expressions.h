// Random expressions that are defined by construction: indices stay inside their axes, and no divisor is zero.
#pragma once

#include "fuzz/generate/chooser.h"
#include "ir/module.h"

namespace tircheck::fuzz {

/// An integer of the index type, with bounds on its value.
struct Bounded {
  /// Stands for a bound that is not known. No arithmetic here brings it near an extent.
  static constexpr int64_t kFar = int64_t{1} << 30;

  ir::Expr expr;
  int64_t low = -kFar;
  int64_t high = kFar;
  /// If it runs from 0 to below this.
  ir::Expr extent = nullptr;
};

/// What an expression may use.
struct Scope {
  std::vector<Bounded> indices;
  std::vector<ir::Expr> values;
  /// Every cell of these has a value.
  std::vector<ir::Buffer> readable;
};

class Expressions {
 public:
  explicit Expressions(Chooser& chooser);

  Chooser& choose;
  ir::Type index_type;
  /// That of most buffers.
  ir::Type data_type;
  Scope scope;

  ir::Expr Literal(int64_t value) const { return ir::IntImm(index_type, value); }
  ir::Var NewIndex(const char* stem) { return ir::NewVar(NewName(stem), index_type); }
  std::string NewName(const char* stem) { return stem + std::to_string(names_++); }
  ir::Buffer NewBuffer(std::string name, ir::Type type, std::vector<ir::Expr> shape, std::string storage = "global");
  /// Puts a variable that runs from 0 to below the extent in scope.
  void Enter(const ir::Var& var, const ir::Expr& extent);

  ir::Type AnyType();
  /// A small one, or the program's symbolic size.
  ir::Expr Extent();
  Bounded Integer(int depth);
  ir::Expr Index(const ir::Expr& extent);
  /// Of `lanes` elements, which the last axis must have room for.
  ir::Access AccessTo(const ir::Buffer& buffer, int lanes = 1);
  /// An access whose last index may stray, and the condition under which it does not.
  std::pair<ir::Access, ir::Expr> Stray(const ir::Buffer& buffer);
  ir::Expr Condition(int depth);
  ir::Expr Value(ir::Type type, int depth);
  /// `value`, combined with another of its type.
  ir::Expr Operate(const ir::Expr& value, int depth);

 private:
  Bounded Divide(const Bounded& dividend);
  ir::Expr Number(ir::Type type);
  ir::Expr Leaf(ir::Type type);
  ir::Expr VectorLeaf(ir::Type type);
  ir::Expr OperateOnInteger(const ir::Expr& a, int depth);
  ir::Expr OperateOnFloat(const ir::Expr& a, int depth);

  ir::Var size_;
  int names_ = 0;
};

/// A cast that is defined for small values, or the value itself.
ir::Expr As(ir::Type type, const ir::Expr& value);
ir::Expr IfThenElse(const ir::Expr& condition, const ir::Expr& then_value, const ir::Expr& else_value);
ir::Stmt Loop(const ir::Var& var, const ir::Expr& extent, ir::Stmt body, ir::ForKind kind = ir::ForKind::kSerial);
/// A module with one public function, `main`, whose buffers do not overlap.
ir::Module ModuleOf(std::vector<ir::Param> params, ir::Stmt body);

}  // namespace tircheck::fuzz
