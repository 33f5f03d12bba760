// The answer for one pair.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "interpreter/bounded_domain.h"
#include "interpreter/fault.h"
#include "interpreter/npz.h"
#include "ir/listing.h"

namespace tircheck {

using interpreter::FaultKind;

/// One execution of a statement, in words.
struct Scene {
  /// "file:line", or the file alone.
  std::string place;
  std::string statement = {};
  /// "i = 0 reads A[1], which is 20".
  std::string story = {};
  /// "file:line" in the user's own code, if TVM kept a span.
  std::string source = {};
  /// The statement's address, for as long as its program lasts.
  const void* identity = nullptr;
};

/// The value of a size, a scalar or a buffer.
struct InputValue {
  std::string name;
  ir::Type type;
  /// Empty for a size or a scalar.
  std::optional<std::vector<int64_t>> shape = {};
  /// In row-major order. Only the first few of a large buffer.
  std::vector<interpreter::Word> values = {};
  bool is_whole = true;
};

/// A grid of marks: `.` is a plain place, a space none, and `x`, `a` and `b` are what the caption says.
struct Picture {
  std::string caption;
  std::vector<std::string> rows = {};
};

/// The first internal buffer that differs, on the way to a wrong result.
struct Origin {
  std::string buffer;
  /// "X[2] should be 6, and is 5".
  std::string story;
  /// The stores that made the two values.
  Scene before;
  Scene after;
};

/// What Options::keeps_evidence asks for. Each pair is `before` and then `after`.
struct Evidence {
  /// With the statements of the witness marked.
  std::array<ir::Listing, 2> listings = {};
  /// The sizes, scalars and buffers of the witness, whole.
  std::vector<interpreter::Array> input = {};
  /// Each parameter and internal buffer as it was last stored to.
  std::array<std::vector<interpreter::Array>, 2> results = {};
};

/// The stores to one cell.
struct CellTrace {
  struct Side {
    int64_t count = 0;
    /// The first of them, and the last.
    std::vector<Scene> stores = {};
  };
  std::string cell;
  /// One for a run, and two for a pair. Empty if there is an obstacle.
  std::vector<Side> sides = {};
  std::string obstacle = {};
  /// Empty if it is that of a witness or a run.
  std::vector<InputValue> inputs = {};
};

struct Witness {
  std::vector<InputValue> inputs = {};
  /// "B starts 1 element into A", if two parameters overlap.
  std::string overlap = {};
  std::optional<Scene> before = {};
  std::optional<Scene> after = {};
  /// For a race between threads: the other access.
  std::optional<Scene> rival = {};

  // For a difference in a buffer, or in the returned value. A race between threads has the cell alone.

  std::string cell = {};
  std::string before_value = {};
  std::string after_value = {};
  /// "4 of the 4 cells of B differ."
  std::string extent = {};
  /// Which cells differ, or which threads collide.
  std::optional<Picture> picture = {};
  std::optional<Origin> origin = {};
};

struct Verdict {
  /// In rising order of importance, for a pair of several functions.
  enum class Status : uint8_t { kProved, kTested, kUnknown, kInvalid, kRefuted };
  Status status = Status::kUnknown;
  /// Set if it is refuted, or invalid.
  std::optional<FaultKind> kind = {};
  /// "identical", "aligned", "fingerprint", "concrete", "sampled" or "well-formedness". Empty if nothing decided it.
  std::string method = {};
  /// For a refutation, what `after` does: "changes B[0]".
  std::string reason = {};
  std::vector<std::string> assumptions = {};
  /// For `invalid`, it says where `before` fails.
  std::optional<Witness> witness = {};
  /// The function that it is about, if the module has several.
  std::string function = {};
  /// The sense in which floats were found equal, or were compared.
  interpreter::FloatMode floats = interpreter::FloatMode::kReal;
  /// The sizes, scalars and arrays for which alone a proof holds, as "n = 45". Empty if it holds for all shapes.
  std::vector<std::string> fixed = {};
  /// If inputs were tried and agreed: how many store statements the two programs have, and those that none ran.
  int64_t stores = 0;
  std::vector<Scene> unrun = {};
  std::optional<CellTrace> trace = {};
  Evidence evidence = {};

  bool passes() const { return status == Status::kProved || status == Status::kTested; }
};

std::string_view NameOf(Verdict::Status status);

}  // namespace tircheck
