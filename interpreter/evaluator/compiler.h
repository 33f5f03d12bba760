// Compiles a function into nodes. Its methods are spread over the files of this folder, by subject.
#pragma once

#include <memory>
#include <vector>

#include "interpreter/evaluator/location.h"
#include "interpreter/evaluator/node.h"
#include "ir/scope.h"

namespace tircheck::interpreter {

/// What is known, before running, of the allocation that a pointer leads to.
struct Origin {
  /// A variable that holds a pointer into it, or null if it cannot be told.
  IndexNode* pointer = nullptr;
  /// How many loops enclose that variable's definition.
  size_t depth = 0;
  /// Whether the definition allocates it.
  bool is_fresh = false;
};

/// One bit for each enclosing loop, outermost first. Loops past the last bit share it.
using LoopSet = uint64_t;

struct Binding {
  Operand value = {};
  /// For a buffer.
  View view = {};
  Origin origin = {};
  /// The loops whose variables it depends on.
  LoopSet loops = 0;
};

/// What decides whether, and how widely, a loop runs as lanes.
struct LoopPlan : Node {
  /// Running it as lanes is pointless, was found to be wrong, or cannot be done.
  bool is_dependent = false;
  /// It calls something, or stores through a pointer that it computes.
  bool has_unknown_stores = false;
  /// It holds a `break` or a `return`.
  bool may_end_early = false;
  /// The memory from outside that it stores to.
  std::vector<IndexNode*> targets;
  std::vector<LoopPlan*> inner;
  /// Guesses, where the extent is not a constant.
  double trips = 1;
  double own_cost = 0;
  int vector_lanes = 1;
  /// The lanes that the heaviest part of its body would like for itself. Inner loops come first, since their
  /// accesses tend to be contiguous.
  int inner_lanes = 1;

  /// Sets `inner_lanes` here and below, and returns the cost of the whole loop.
  double Update(int max_lanes);
};

/// A value that crosses a call: a scalar, a pointer, or a pointer to a DLTensor.
struct Actual {
  ir::Type type = {};
  Cell value = {};
};

/// A compiled function. Its variables are part of it, so a recursive call needs another one.
struct Routine {
  std::vector<std::unique_ptr<Node>> nodes;
  /// Stands for the function's body, as if that were a loop.
  LoopPlan plan;
  /// Each takes the argument in its position.
  std::vector<std::function<void(Machine&, const Actual&)>> parameters;
  StmtNode* body = nullptr;
  Actual result;
};

/// The routines of a module, compiled when first called.
class Program {
 public:
  explicit Program(const ir::Module& source) : module(source) {}

  /// Whatever the calling convention of the function. Void if it returns nothing.
  Actual Call(Machine& machine, const ir::Function& function, std::vector<Actual> arguments);
  /// The routine for a call at this depth. Throws Unsupported.
  Routine& RoutineOf(const ir::Function& function, int depth);
  void Plan(int max_lanes);

  const ir::Module& module;

 private:
  Actual Invoke(Machine& machine, const ir::Function& function, const std::vector<Actual>& arguments);

  std::unordered_map<const ir::Function*, std::vector<std::unique_ptr<Routine>>> routines_;
  int max_lanes_ = 1;
};

class Compiler {
 public:
  using Scope = ir::ScopedMap<const void*, Binding>::Scope;

  Compiler(Program& program, const ir::Function& function, Routine& routine);

  // expressions.cc

  Operand Compile(const ir::Expr& expr);
  /// Data must be initialised to serve as an index. `use` names the use in that message.
  IndexNode* CompileIndex(const ir::Expr& expr, const char* use = "an address");
  /// An index that is 0 or 1.
  IndexNode* CompileCondition(const ir::Expr& expr);
  DataNode* CompileData(const ir::Expr& expr) { return AsData(Compile(expr)); }
  DataNode* AsData(Operand operand);
  IndexNode* AsIndex(Operand operand, int vector_lanes, const char* use);
  /// Applies `op` to the operands of `expr` from `first` on.
  Operand CompileOperation(const Operation& op, const ir::Expr& expr, size_t first = 0);
  /// Defines `var`, and returns what evaluates its value. Null if nothing needs to.
  StmtNode* Define(const ir::Var& var, const ir::Expr& value);
  /// For an expression that the compiler wrote itself, to which nodes will refer.
  const ir::Expr& Keep(ir::Expr expr);

  // choices.cc

  /// `Select`, `And`, `Or` and `if_then_else`.
  Operand CompileChoice(const ir::Expr& expr);

  // buffers.cc

  Location* CompileLocation(const ir::Access& access, ir::AccessUse use);
  IndexNode* CompileAddress(const ir::Access& access);
  const Binding& BindingOf(const ir::Buffer& buffer);
  Origin OriginOf(const ir::Expr& pointer);
  /// Each defines a buffer, and appends what sets it up.
  void Allocate(const ir::Buffer& buffer, std::vector<StmtNode*>& setup);
  void Declare(const ir::Buffer& buffer, const ir::Expr& data, std::vector<StmtNode*>& setup);
  void Match(const ir::MatchBuffer& match, std::vector<StmtNode*>& setup);
  void DefineView(const ir::Buffer& buffer, IndexNode* pointer, Origin origin, LoopSet loops,
                  std::vector<StmtNode*>& setup);
  /// A variable that `setup` sets to the value.
  IndexNode* Hold(IndexNode* value, std::vector<StmtNode*>& setup);

  // builtins.cc, abi.cc and calls.cc

  Operand CompileBuiltin(const ir::Expr& expr);
  Operand CompileAbi(const ir::Expr& expr);
  Operand CompileCall(const ir::Expr& expr);
  Operand CompileUninterpreted(const ir::Expr& expr);
  IndexNode* CompileString(const std::string& text);
  IndexNode* CompileTensor(const ir::Buffer& buffer);
  void CompileParameters(const ir::Function& function, std::vector<StmtNode*>& setup);

  // statements.cc and loops.cc

  /// In a scope of its own. `setup` runs first, in that scope.
  StmtNode* CompileBody(const ir::Stmt& body, std::vector<StmtNode*> setup = {});
  StmtNode* CompileFor(const ir::StmtNode& stmt, const ir::For& loop);
  StmtNode* CompileWhile(const ir::StmtNode& stmt, const ir::While& loop);
  /// The enclosing loops must run their iterations in order, one at a time.
  void RequireOrder();

  template <typename Kind, typename... Arguments>
  Kind* New(Arguments&&... arguments) {
    auto node = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
    Kind* result = node.get();
    routine_.nodes.push_back(std::move(node));
    return result;
  }
  template <typename Function>
  IndexNode* NewIndex(Function function) {
    return New<IndexLambda<Function>>(std::move(function));
  }
  template <typename Function>
  DataNode* NewData(Function function) {
    return New<DataLambda<Function>>(std::move(function));
  }
  template <typename Function>
  StmtNode* NewStmt(Function function) {
    return New<StmtLambda<Function>>(std::move(function));
  }
  IndexNode* Constant(Word value);

 private:
  class Statements;

  Operand CompileVar(const ir::Expr& expr);
  Operand CompileRamp(const ir::Expr& expr);
  Operand CompileShuffle(const ir::Expr& expr);
  Operand CompileLet(const ir::Expr& expr);
  Operand CompileStructAccess(const ir::Expr& expr);
  StmtNode* Sequence(std::vector<StmtNode*> parts, bool frees);
  /// Runs `compile`, and returns the loops that what it compiled depends on.
  template <typename Compile>
  LoopSet Tracking(Compile compile) {
    const LoopSet outer = std::exchange(used_loops_, 0);
    compile();
    return std::exchange(used_loops_, used_loops_ | outer);
  }
  static LoopSet LoopBit(size_t depth) { return LoopSet{1} << std::min<size_t>(depth, 63); }

  Program& program_;
  Routine& routine_;
  ir::ScopedMap<const void*, Binding> bindings_;
  std::unordered_map<Word, IndexNode*> constants_;
  /// The enclosing `for` loops, outermost first.
  std::vector<LoopPlan*> plans_;
  /// The plan of the loop that a `break` would leave, or null if that is a `while`.
  LoopPlan* breakable_ = nullptr;
  LoopSet used_loops_ = 0;
  /// Counts what allocates until the end of its scope.
  int allocations_ = 0;
};

}  // namespace tircheck::interpreter
