// Runs one program on one input.
#pragma once

#include <optional>

#include "ir/module.h"
#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck {

struct Execution {
  /// Set if the program is ill-formed, undefined on this input, or raises an error.
  std::optional<FaultKind> fault = {};
  std::optional<Scene> scene = {};
  /// For a race between threads: the other access, and the cell.
  std::optional<Scene> rival = {};
  std::string cell = {};
  /// The sizes and scalars, and the first values of each buffer at the end.
  std::vector<InputValue> values = {};
  /// Each buffer at the end, whole, if that was asked for.
  std::vector<interpreter::Array> arrays = {};
  std::optional<InputValue> returned = {};
  /// The external functions that it called, whose results were made up.
  std::vector<std::string> external_calls = {};
  int64_t shadow_bytes = 0;
  std::optional<CellTrace> trace = {};
};

struct RunRequest {
  /// With no name, `main` or the only one.
  std::string function = {};
  bool wants_arrays = false;
  /// Lets GPU threads run free, whatever stage the program is at.
  bool race_free = false;
};

/// Buffers that `options.inputs` leaves out are zeros, or if there are no inputs at all, small integers drawn from the
/// seed. Throws InputError, Unsupported or LimitReached.
Execution Execute(const ir::Module& module, const RunRequest& request, const Options& options);

}  // namespace tircheck
