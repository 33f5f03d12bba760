// What a user can say about how a pair is judged.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "interpreter/bounded_domain.h"
#include "interpreter/npz.h"

namespace tircheck {

using interpreter::FloatMode;

/// What holds of every element of a buffer. The texts are TVMScript over sizes, buffers and the element's indices.
struct BufferFacts {
  std::string buffer;
  /// "file:line".
  std::string origin = {};
  /// Empty without a range.
  std::string least = {};
  std::string greatest = {};
  /// Along its last axis.
  bool is_sorted = false;
  bool is_distinct = false;
  std::vector<std::string> conditions = {};
};

struct Preconditions;

struct Options {
  /// Fixes symbolic extents and integer scalars, by name.
  std::map<std::string, int64_t> sizes = {};
  /// TVMScript conditions over sizes and scalars. Inputs that break them are not tried.
  std::vector<std::string> assumptions = {};
  /// Fixes the parameters that have these names.
  std::vector<interpreter::Array> inputs = {};
  /// The file that `inputs` came from, for messages.
  std::string inputs_file = {};
  /// Only contents that meet these are tried.
  std::vector<BufferFacts> facts = {};
  /// Sizes, assumptions, inputs and facts for each function, and their file. verifier::ReadPreconditions sets them.
  std::shared_ptr<const Preconditions> preconditions = nullptr;
  std::string preconditions_file = {};
  /// For each buffer parameter whose layout changes, by name: its index map, as 'lambda i, j: (j, i)'.
  std::map<std::string, std::string> remaps = {};
  /// Also let the buffers of a function without `tirx.noalias` overlap.
  bool aliasing = false;
  /// Refute an overflow even if it needs a scalar or an integer datum above kModestInteger.
  bool strict_overflow = false;
  FloatMode floats = FloatMode::kReal;
  /// The pass that made the pair. It selects the contract.
  std::string pass = {};
  /// The pass that comes straight after it, if that is known. A run of ThreadSync counts as one.
  std::string next_pass = {};
  /// "schedule", "lowering" or "finished", for a pass whose author declares it. It selects the contract instead.
  std::string stage = {};
  /// If positive, a float of `after` may be off by `tolerance * (1 + |before|)`. No proof is then sought.
  double tolerance = 0;
  /// Judges only this function of a module.
  std::string function = {};
  uint64_t seed = 0;
  /// For one pair.
  double timeout_seconds = 60;
  /// Passes over a size or an array that the pair has no use for, as when one set of options serves many pairs.
  bool allows_unused = false;
  /// Of a pair with nothing to observe, compares what it evaluates and stores. Only agreement then counts.
  bool observes_internals = false;
  /// Runs a large pair whole, on symbols, for as long as the time limit allows. Otherwise a sample settles it.
  bool insists_on_proof = false;
  /// A cell whose stores are to be listed, as "Z[0]".
  std::string trace = {};
  /// Gives a verdict that has a witness its listings and arrays.
  bool keeps_evidence = false;
  /// Unset to judge by concrete runs alone, as a test of the provers does.
  bool tries_proofs = true;
  /// If positive, at most this many inputs are tried, at small sizes, and a witness is left as it was found. That is
  /// for a fuzzer, which has many pairs and judges its suspects again.
  int screens_with = 0;
};

/// TVM rewrites int32 and int64 as if they were unbounded, which is right for values up to this.
constexpr int64_t kModestInteger = 1024;

}  // namespace tircheck
