// A reduced and confirmed failure, with all that a maintainer needs.
#pragma once

#include <filesystem>

#include "fuzz/targets/target.h"
#include "fuzz/traits.h"
#include "report/pages/row.h"

namespace tircheck::fuzz {

/// What a finding is recognised by, in a campaign and in a baseline.
struct Signature {
  std::string pass;
  std::string kind;
  Traits cause;

  /// Whether a failure with that signature may be this one again: it has all of the cause, and perhaps more.
  bool Explains(const Signature& other) const;

  void VisitFields(auto& field) {
    field("pass", pass);
    field("kind", kind);
    field("cause", cause);
  }
};

Signature SignatureOf(const Failure& failure);

struct Finding {
  Signature signature;
  /// The report for people, and that of `check --json`.
  std::string text = {};
  std::string verdict = {};
  /// Of the program's function, from `def` on.
  uint64_t lines = 0;
  double seconds_to_reduce = 0;
  /// The folder. An array of `input.npz` is there as "input.npz/NAME", with its type, shape and bytes as JSON.
  std::vector<std::string> file_names = {};
  std::vector<std::string> file_texts = {};

  /// "wrong-code", "crash" or "hang".
  std::string ClassName() const;
};

Finding MakeFinding(const Outcome& reduced, const Setup& setup, const std::string& tvm_version, double seconds);

std::string ToJson(Finding finding);
/// Throws InputError.
Finding ParseFinding(const std::string& json);
/// The line of `--json`: its verdict, with more fields. `cases` counts the failures that were put down to it.
std::string VerdictLine(const Finding& finding, const std::string& folder, uint64_t cases, bool is_known);
/// For the pages, with the lines that its verdict names marked.
report::Row RowOf(const Finding& finding, const std::string& folder, bool is_known);

/// Writes those of its files that are not there. Throws InputError.
void WriteFolder(const Finding& finding, const std::filesystem::path& folder);

}  // namespace tircheck::fuzz
