// What a gate keeps of one judged function, or of one that it had to pass over.
#pragma once

#include <string>
#include <vector>

#include "verifier/verdict.h"

namespace tircheck::gate {

struct Entry {
  /// The same for identical pairs under one pass, in every process of a run.
  std::string key;
  std::string pass;
  std::string function = {};
  /// If it was not judged: what the pass did to it, such as "created". Nothing below `test` is then set.
  std::string omission = {};
  /// The passes that ran this one, or for a schedule its primitives. They too count as judged.
  std::vector<std::string> covers = {};
  /// The test that was running, if any.
  std::string test = {};
  Verdict::Status status = Verdict::Status::kUnknown;
  std::string kind = {};
  std::string reason = {};
  /// For a refutation: a hash of the text of `before`, by which the baseline knows it.
  std::string program = {};
  /// Whether it fails the gate.
  bool fails = false;
  /// The report for people, and that of `check --json`.
  std::string text = {};
  std::string json = {};
  /// Empty unless it has a witness.
  std::array<ir::Listing, 2> listings = {};
};

std::string Hash(std::string_view text);
/// As JSON, with its line's end.
std::string LineOf(const Entry& entry);
/// Throws InputError.
Entry ParseEntry(const std::string& line, const std::string& file);

}  // namespace tircheck::gate
