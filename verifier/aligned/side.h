// One side of an aligned proof. It runs its program on polynomials, and passes over whatever the other side need not
// match: definitions, views, the packed ABI, calls within the module, settled branches and loops of one iteration. It
// stops at each Head.
//
// Its meaning of a statement must be the interpreter's. Its methods are spread over the files of this folder.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "ir/scope.h"
#include "verifier/aligned/common.h"
#include "verifier/aligned/head.h"

namespace tircheck::verifier::aligned {

class Side {
 public:
  Side(Common& common, const ir::Module& module, interpreter::Reading reading, bool is_after);
  ~Side();

  // side.cc

  /// Runs on to the next head, and stays there until Consume.
  Head& Peek();
  /// Moves past the head, which is returned.
  Head Consume();
  const Context& context() const { return frames_.back()->context; }

  // Each of these five opens a body, whose end is a head of its own. Leave closes it.

  void Enter(const ir::Stmt& body);
  /// A body of that head alone.
  void Enter(const Head& head);
  /// Of a `while`, a commit or a wait.
  void EnterBodyOf(const Head& head);
  /// With the iteration of this number. `is_lane` says that the number is Common::Lane.
  void EnterLoop(const Head& loop, const Polynomial& iteration, bool is_lane = false);
  void EnterKernel(const Head& kernel, const Axes& indices, const Axes& extents);
  void Leave();

  /// Each replaces the head, a branch or a loop of a constant length, by what it runs.
  void Take(bool condition);
  void Unroll();
  /// It is vectorized, so its iterations are independent, and each statement may run for all of them in turn.
  void SplitIntoLanes();
  /// The call of the head gave this.
  void Complete(const Value& result);

  /// The extents of a kernel, and whether its matrix fragments belong to warps.
  std::pair<Axes, bool> ExtentsOf(const Head& kernel);

  // expressions.cc

  Value Evaluate(const ir::Expr& expr, const Polynomial& lane = 0);
  /// It must be initialised.
  Polynomial Index(const ir::Expr& expr, const Polynomial& lane = 0);
  Polynomial Condition(const ir::Expr& expr);
  /// Common::Lane for a vector of this type.
  Polynomial LaneOf(ir::Type type);
  Value Literal(ir::Type type, interpreter::Word word);
  void Define(const ir::Var& var, Value value);

  // buffers.cc

  /// The place and the value of the head's store, in one lane.
  std::pair<Place, Value> EvaluateStore(const Head& head);

  // calls.cc

  /// `arguments` are scalars, pointers, and pointers to tensors.
  void Start(const ir::Function& entry, const std::vector<Actual>& arguments);
  struct Tensor {
    Memory* memory;
    ir::Type type;
    std::vector<Polynomial> shape;
    std::vector<Polynomial> strides;
    Polynomial elem_offset;
  };
  /// Returns a pointer to it.
  Value Describe(const Tensor& tensor, int64_t device_type);
  Effect EvaluateEffect(const ir::Expr& call);

  // fragments.cc

  /// Whether it is a wmma call on a buffer of fragments that is not yet flat.
  bool HasTiledFragment(const ir::Expr& call);
  Effect EvaluateFragmentOp(const ir::Expr& call);

 private:
  struct View {
    Value pointer;
    /// In elements.
    Polynomial offset;
    std::vector<Polynomial> strides;
    /// Of a matched region.
    std::optional<std::vector<Polynomial>> extents = {};
  };
  struct Binding {
    int call = 0;
    Value value = {};
    std::shared_ptr<const View> view = nullptr;
  };
  using Bindings = ir::ScopedMap<const void*, Binding>;

  struct Frame {
    enum class Kind : uint8_t { kPlain, kBody, kCall };
    Frame(Bindings& bindings, Kind of, ir::Stmt whole, Context inherited);

    Bindings::Scope scope;
    Kind kind;
    ir::Stmt body;
    std::span<const ir::Stmt> rest;
    Context context;
    std::optional<Head> head;
    std::vector<Memory*> allocations;
    /// The loop that it is one iteration of, if others follow.
    std::optional<Head> unrolled;
    int64_t iteration = 0;
  };

  // side.cc

  Frame& Push(Frame::Kind kind, const ir::Stmt& body);
  void Pop();
  void PushIteration(Frame::Kind kind, const Head& loop, const Polynomial& iteration);
  /// Returns the head, if the statement is one.
  std::optional<Head> Run(const ir::Stmt& stmt);
  std::optional<Head> RunLoop(const ir::Stmt& stmt);
  std::optional<Head> RunAttr(const ir::Stmt& stmt);
  std::optional<Head> RunReturn(const ir::Stmt& stmt);
  std::optional<Head> RunKernel(const ir::Stmt& stmt, const ir::Stmt& body, bool is_body);
  void RunBlock(const ir::Stmt& stmt);

  // expressions.cc

  void Note(Requirement::Kind kind, Polynomial what, const Taint& taint = {});
  const Binding* Find(const void* node) const;
  Value Lookup(const ir::Expr& var, const Polynomial& lane);
  smt::Terms::Division Truncate(const Polynomial& a, const Polynomial& b);
  Polynomial AsFloor(Polynomial value);
  Value Arithmetic(ir::ExprKind kind, ir::Type type, const Value& a, const Value& b);
  Value Cast(ir::Type to, ir::Type from, const Value& value);
  Value Reinterpret(ir::Type to, ir::Type from, const Value& value);
  Value Uninterpreted(const interpreter::Operation& op, std::vector<Value> operands);
  Value Choose(ir::Type type, const Value& condition, const Value& a, const Value& b);
  Value EvaluateChoice(const ir::Expr& expr, const Polynomial& lane);
  Value EvaluateShuffle(const ir::Expr& expr, const Polynomial& lane);
  /// Evaluates it only under the condition, or, unless it is lazy, anyway.
  Value Guarded(const Value& condition, bool is_lazy, const ir::Expr& expr, const Polynomial& lane);

  // buffers.cc

  void DefineView(const ir::Buffer& buffer, const Value& pointer);
  const View& ViewOf(const ir::Buffer& buffer);
  const View& Adopt(const ir::Buffer& buffer, const View& view);
  Memory& NewScratch(const ir::Buffer& buffer);
  void Allocate(const ir::Buffer& buffer, const std::string& fragment_layout = {});
  void Match(const ir::MatchBuffer& match);
  void DescribeReach(const ir::Expr& pointer, Actual& actual);
  Value AddressOf(const ir::Access& access, const Polynomial& index_lane);
  Place Locate(const ir::Access& access, const Polynomial& lane, bool is_store);
  Value Load(const ir::Access& access, const Polynomial& lane);

  // calls.cc

  /// The call that a statement with this value makes, if the other side must match it or it enters a function.
  ir::Expr FindEffect(const ir::Expr& value) const;
  /// Returns false if the call must be matched.
  bool RunCall(const ir::Expr& call, const ir::Stmt& stmt);
  void Call(const ir::Function& function, const std::vector<Actual>& arguments, Context context);
  Value EvaluateCall(const ir::Expr& expr, const Polynomial& lane);
  std::vector<Actual> ArgumentsOf(const ir::CallNode& call);
  Effect EvaluateAllreduce(const ir::CallNode& call);

  // fragments.cc

  Memory& FragmentAt(const ir::Expr& pointer);
  void AddFragment(Effect& effect, Memory& fragment, const ir::Expr& number);

  // abi.cc

  Value NewCells(const std::vector<Value>& values);
  /// The descriptor's cell, so many cells from the pointer.
  std::pair<Memory*, int64_t> CellAt(const Value& pointer, const Polynomial& cell);
  Value GetCell(const Value& pointer, const Polynomial& cell);
  Value EvaluateAbi(const ir::Expr& expr);
  Value Pack(const std::vector<Actual>& arguments);
  Actual Unpack(const Value& values, int64_t position);
  Actual Widen(const Actual& actual);

  Common& common_;
  smt::Terms& terms_;
  Ledger& ledger_;
  const ir::Module& module_;
  interpreter::Reading reading_;
  bool is_after_;
  Bindings bindings_;
  std::vector<std::unique_ptr<Frame>> frames_;
  /// Blocks without their predicate and their `init`, which have become branches.
  std::unordered_map<const ir::StmtNode*, std::pair<ir::Stmt, ir::Stmt>> plain_blocks_;
  /// The views that the present kernel has adopted.
  std::unordered_map<const ir::BufferNode*, View> guests_;
  std::unordered_map<const Memory*, Tensor> tensors_;
  Guard guard_;
  /// The last truncating division of what may be negative that is sure to have run, as if it rounded down, and its
  /// divisor.
  std::optional<std::pair<smt::Terms::Division, Polynomial>> truncated_;
  /// The head whose call has been made.
  const Head* completed_ = nullptr;
  int calls_ = 0;
  int lane_loops_ = 0;
  /// How many bodies are open, and a number that changes with that.
  int nesting_ = 0;
  int stretch_ = 1;
};

}  // namespace tircheck::verifier::aligned
