// Statements. Bind, AllocBuffer and DeclBuffer have no body: they reach to the end of the enclosing one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ir/expr.h"

namespace tircheck::ir {

struct StmtNode;
using Stmt = std::shared_ptr<const StmtNode>;

struct NamedAnnotation;

/// The value of an annotation or an attribute. It is kept so that a program can be printed again.
struct Annotation {
  enum class Kind : uint8_t { kNone, kBool, kInt, kFloat, kString, kExpr, kList, kMap, kTarget };
  Kind kind = Kind::kNone;
  /// The value of every kind up to kExpr; the plain ones as literals.
  Expr value = nullptr;
  /// The entries of a map or target, or, without keys, of a list.
  std::vector<NamedAnnotation> items;
};

/// Not a std::pair, which Clang cannot instantiate over a type that holds it.
struct NamedAnnotation {
  std::string first;
  Annotation second;
};
using Annotations = std::vector<NamedAnnotation>;

const Annotation* Find(const Annotations& annotations, std::string_view key);

struct Range {
  Expr min;
  Expr extent;
};

struct Region {
  Buffer buffer;
  std::vector<Range> ranges;
};

struct Bind {
  Var var;
  Expr value;
};

/// Fresh, uninitialised storage each time it runs.
struct AllocBuffer {
  Buffer buffer;
  Annotations annotations = {};
};

/// A view over a pointer.
struct DeclBuffer {
  Buffer buffer;
  Expr data;
};

struct Store {
  Access access;
  Expr value;
};

/// Flat, and opens no scope.
struct Seq {
  std::vector<Stmt> stmts;
};

struct Evaluate {
  Expr value;
};

struct IfThenElse {
  Expr condition;
  Stmt then_case;
  Stmt else_case = nullptr;
};

/// The numbers are TVM's.
enum class ForKind : uint8_t { kSerial, kParallel, kVectorized, kUnrolled, kThreadBinding };

/// Runs from `min` while below `min + extent`: the extent is a distance, not a trip count.
struct For {
  Var var;
  Expr min;
  Expr extent;
  Stmt body;
  ForKind kind = ForKind::kSerial;
  /// Null for a step of 1.
  Expr step = nullptr;
  std::string thread_tag = {};
  Annotations annotations = {};
  /// TVM spells it as the attribute `thread_extent` or `virtual_thread`, so `break` does not see it.
  bool is_launch = false;

  /// Whether the program promises that its iterations are independent.
  bool is_concurrent() const { return kind == ForKind::kParallel || kind == ForKind::kVectorized; }
};

struct While {
  Expr condition;
  Stmt body;
};

struct Assert {
  Expr condition;
  std::string error_kind;
  std::vector<std::string> message;
};

/// TVM's CommReducer. All four have one length.
struct Reducer {
  std::vector<Var> lhs;
  std::vector<Var> rhs;
  std::vector<Expr> result;
  std::vector<Expr> identity;
};

enum class AttrRole : uint8_t {
  kHint,
  /// Gives the allreduces inside their combiner.
  kReduceScope,
  /// Stores inside may complete later.
  kAsyncScope,
  /// After the body, its asynchronous stores form a group in the queue that the value names.
  kAsyncCommit,
  /// Names the queue for kAsyncWait.
  kAsyncQueue,
  /// Before the body, waits until at most that many groups are pending.
  kAsyncWait,
  /// All threads inside belong to one kernel.
  kDeviceRegion,
};

struct Attr {
  std::string key;
  Annotation node;
  Expr value;
  Stmt body;
  AttrRole role = AttrRole::kHint;
  /// In place of `node`, for AttrRole::kReduceScope.
  std::shared_ptr<const Reducer> reducer = nullptr;
};

struct Return {
  Expr value;
};

struct Break {};
struct Continue {};

/// The numbers are TVM's.
enum class IterKind : uint8_t { kSpatial = 0, kReduce = 2, kOrdered = 3, kOpaque = 4 };

struct BlockIter {
  Var var;
  IterKind kind;
  /// A promise that nothing checks. Only a reduce axis's `min` has a meaning: it says when `init` runs.
  Range domain;
  Expr value;
};

/// A view of a region. Variables in its layout that are not yet defined take their values from the region.
struct MatchBuffer {
  Buffer buffer;
  Region source;
};

/// TVM's SBlockRealize and SBlock together.
struct Block {
  std::string name;
  std::vector<BlockIter> iters = {};
  /// Null if the block always runs.
  Expr predicate = nullptr;
  /// Hints. Absent where a script left them for TVM to infer.
  std::optional<std::vector<Region>> reads = {};
  std::optional<std::vector<Region>> writes = {};
  std::vector<Buffer> allocations = {};
  std::vector<MatchBuffer> matches = {};
  Annotations annotations = {};
  Stmt init = nullptr;
  Stmt body = nullptr;
};

struct StmtNode {
  using Variant = std::variant<Bind, AllocBuffer, DeclBuffer, Store, Seq, Evaluate, IfThenElse, For, While, Assert,
                               Attr, Return, Break, Continue, Block>;
  Variant node;
  /// In the TVMScript file that it was read from, or 0. A negative one stands for a span: see spans.h.
  int line = 0;

  template <typename Node>
  const Node* As() const {
    return std::get_if<Node>(&node);
  }
};

Stmt MakeStmt(StmtNode::Variant node, int line = 0);
/// Flattens nested sequences. One statement stands for itself, and none is `Evaluate(0)`.
Stmt MakeSeq(const std::vector<Stmt>& stmts);
/// Whether TVM spells a Break, a Continue or a Store as a call to this op.
bool IsStatementCall(std::string_view name);
/// That statement, or null if the arguments do not fit.
Stmt MakeStatementCall(std::string_view name, const std::vector<Expr>& arguments, int line);
/// Throws Unsupported if an AttrStmt with this key has a meaning that we do not model.
void RequireKnownAttr(std::string_view key);
/// Gives it its role. What describes a matrix fragment becomes an annotation of the allocation inside, which TVM goes
/// on using after the attribute has ended.
Stmt MakeAttr(Attr attr, int line = 0);
/// The attribute `thread_extent` or `virtual_thread`.
Stmt MakeLaunch(Var var, std::string tag, Expr extent, Stmt body, int line = 0);

}  // namespace tircheck::ir
