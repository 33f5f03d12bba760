// A function is compiled into a tree of these, with variables resolved and operations chosen.
//
// An expression is either an index, which is concrete in every domain, or data, which lives in the domain. It is data
// if it is a float or depends on a load.
#pragma once

#include "interpreter/evaluator/machine.h"

namespace tircheck::interpreter {

class Node {
 public:
  virtual ~Node() = default;
};

/// As it stands, a variable or a constant: whoever defines it sets `value`.
class IndexNode : public Node {
 public:
  IndexNode() = default;
  explicit IndexNode(Word constant) : value{constant} {}

  /// Valid until the next call.
  const Index& Get(Machine& machine) {
    if (is_computed_) Compute(machine);
    return value;
  }
  bool is_computed() const { return is_computed_; }

  Index value;

 protected:
  virtual void Compute(Machine& /*machine*/) {}
  bool is_computed_ = false;
};

class ComputedIndex : public IndexNode {
 public:
  ComputedIndex() { is_computed_ = true; }
};

class DataNode : public Node {
 public:
  virtual void Evaluate(Machine& machine, Data& out) = 0;
};

enum class Flow : uint8_t {
  kNext,
  /// Some lanes met a break, a continue or a return. Machine::continued says which.
  kLeft,
};

class StmtNode : public Node {
 public:
  virtual Flow Execute(Machine& machine) = 0;
};

/// A compiled expression: one of the two is set.
struct Operand {
  IndexNode* index = nullptr;
  DataNode* data = nullptr;
};

// Nodes whose behaviour is a lambda.

template <typename Function>
class IndexLambda final : public ComputedIndex {
 public:
  explicit IndexLambda(Function function) : function_(std::move(function)) {}

 private:
  void Compute(Machine& machine) override { function_(machine, value); }
  Function function_;
};

template <typename Function>
class DataLambda final : public DataNode {
 public:
  explicit DataLambda(Function function) : function_(std::move(function)) {}
  void Evaluate(Machine& machine, Data& out) override { function_(machine, out); }

 private:
  Function function_;
};

template <typename Function>
class StmtLambda final : public StmtNode {
 public:
  explicit StmtLambda(Function function) : function_(std::move(function)) {}
  Flow Execute(Machine& machine) override { return function_(machine); }

 private:
  Function function_;
};

/// int64 arithmetic for addresses, sizes and trip counts. Overflow in a running lane is out of bounds.
void AddressArithmetic(Machine& machine, ir::ExprKind kind, const Index& a, const Index& b, Index& result);

inline void Accumulate(Machine& machine, Index& sum, const Index& term) {
  Word base = 0;
  if (term.pattern || __builtin_add_overflow(sum.base, term.base, &base) ||
      (sum.pattern && sum.greatest() > INT64_MAX - std::max<Word>(term.base, 0))) {
    return AddressArithmetic(machine, ir::ExprKind::kAdd, sum, term, sum);
  }
  sum.base = base;
}

inline Index Calculate(Machine& machine, ir::ExprKind kind, const Index& a, const Index& b) {
  Index result;
  if (kind != ir::ExprKind::kMul || a.pattern || b.pattern || __builtin_mul_overflow(a.base, b.base, &result.base)) {
    AddressArithmetic(machine, kind, a, b, result);
  }
  return result;
}

/// The one value that all running lanes have. If they differ, lanes are given up.
Word Uniform(Machine& machine, const Index& index, const char* what);

/// An index as plain, exact data.
void Lift(const Machine& machine, const Index& index, Data& out);

/// The lanes of `data` whose cell passes a test.
template <typename Test>
Index LanesWhere(Machine& machine, const Data& data, Test test) {
  const Machine::Temporary flags(machine);
  flags->Reset(data.size(), 1);
  for (int i = 0; i < data.size(); ++i) flags->plane()[i] = test(data.Get(i)) ? 1 : 0;
  return FromWords(flags->plane(), data.size());
}

/// Adds the running lanes in which `data` is doubtful to Machine::doubt.
void NoteDoubt(Machine& machine, const Data& data, int vector_lanes);
/// Makes `data` doubtful in these lanes.
void SpreadDoubt(Machine& machine, const Index& lanes, Data& data);

/// Applies an operation in the run's domain, and raises the fault if it is undefined in a running lane.
void Apply(Machine& machine, const Operation& op, const ir::ExprNode& source, Data& a, Data* b = nullptr,
           Data* c = nullptr);

}  // namespace tircheck::interpreter
