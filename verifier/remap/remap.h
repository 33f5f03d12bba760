// Judges an index map: whether it gives every element of a buffer a cell of its own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/options.h"
#include "verifier/verdict.h"

namespace tircheck {

/// As the user typed it. The last two may be absent.
struct RemapRequest {
  std::string shape;
  std::string map;
  /// The shape that the results must lie in.
  std::optional<std::string> to = {};
  std::optional<std::string> inverse = {};
};

struct RemapWitness {
  /// "collision", "inverse", or the name of a FaultKind.
  std::string kind;
  /// "[0, 1] and [1, 0] both go to [1]".
  std::string story;
  std::vector<std::pair<std::string, int64_t>> sizes = {};
  /// One element, or the two that collide.
  std::vector<std::vector<int64_t>> indices = {};
  /// Where they go, unless the map is undefined there.
  std::optional<std::vector<int64_t>> image = {};
};

/// Where some elements go, at sizes that are small enough to draw if the user's allow it.
struct RemapDrawing {
  std::vector<std::pair<std::string, int64_t>> sizes = {};
  std::vector<int64_t> shape = {};
  /// Each element with its image. Of a large shape only a corner, and the elements of a witness.
  std::vector<std::pair<std::vector<int64_t>, std::vector<int64_t>>> moves = {};
  bool is_whole = false;
  /// The extents that `--to` gives.
  std::optional<std::vector<int64_t>> to = {};
};

struct RemapVerdict {
  Verdict::Status status = Verdict::Status::kUnknown;
  /// "exhaustive", "z3" or "concrete".
  std::string method = {};
  std::string reason = {};
  std::vector<std::string> assumptions = {};
  /// Whether `--size` fixed a symbol.
  bool is_specialised = false;
  /// With a proof: a shape that holds every result, and how many of its cells stay empty. Each is a formula.
  std::optional<std::vector<std::string>> shape = {};
  std::string padding = {};
  std::optional<RemapWitness> witness = {};
};

/// Of the options it uses the sizes, the assumptions and the timeout. Throws InputError.
RemapVerdict CheckRemap(const RemapRequest& request, const Options& options);
/// At the sizes of its witness, if it has one. Empty if no sizes are found that keep the assumptions.
std::optional<RemapDrawing> DrawRemap(const RemapRequest& request, const Options& options, const RemapVerdict& verdict);

}  // namespace tircheck
