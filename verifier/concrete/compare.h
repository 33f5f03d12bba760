// Compares what two runs on one input did.
#pragma once

#include <optional>

#include "interpreter/bounded_domain.h"
#include "interpreter/interpreter.h"
#include "verifier/contract.h"

namespace tircheck::verifier {

struct Difference {
  /// Of Inputs::storages, or -1 for the returned value.
  int storage = -1;
  int64_t cell = 0;
  ir::Type type = {};
  interpreter::Word before = 0;
  interpreter::Word after = 0;
  /// How many cells of that storage differ.
  int64_t count = 1;
  /// Those cells, or if they are very many, every so manyth of them.
  std::vector<int64_t> cells = {};
};

struct Finding {
  enum class Status : uint8_t {
    kAgree,
    /// `before` is undefined, or both raise an error. `fault` is that of `before`.
    kExcluded,
    /// They differ, but rounding may explain it. Another input may do better.
    kInconclusive,
    /// They differ by something that is not modelled, which `message` names.
    kUnjudgeable,
    kDiffer,
  };
  Status status = Status::kAgree;
  interpreter::FaultKind kind = {};
  std::string message = {};
  /// For kDiffer: the fault of `after`, or the error of `before` that `after` does not raise.
  std::optional<interpreter::Fault> fault = {};
  bool fault_is_before = false;
  std::optional<Difference> difference = {};
  /// For runs of a sample: how many stored cells both know.
  int64_t compared = 0;
  /// Whether there is a cell that only one knows.
  bool is_lopsided = false;
  /// The first external calls that differ.
  std::optional<interpreter::Moment> before_call = {};
  std::optional<interpreter::Moment> after_call = {};
  /// The store statements of both sides that ran.
  std::vector<const ir::StmtNode*> stores = {};
};

/// `before` has finished or raised an error. The outcomes may come from the concrete domain too, whose bounds are zero.
Finding Compare(interpreter::Outcome& before, interpreter::Outcome& after, interpreter::FloatMode mode,
                const Contract& contract);

}  // namespace tircheck::verifier
