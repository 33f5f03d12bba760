// A verdict, with what is needed to report it.
#pragma once

#include <string>

#include "verifier/remap/remap.h"
#include "verifier/verdict.h"

namespace tircheck::report {

struct Record {
  /// The two files.
  std::string before;
  std::string after;
  /// Empty if it is not known.
  std::string pass = {};
  Verdict verdict = {};
  /// Set instead of the verdict if the pair could not be read.
  std::string error = {};
  /// A command that gives this verdict again.
  std::string replay = {};
  /// Reading the files included.
  double seconds = 0;
};

/// Empty if there is no proof.
inline std::string_view ScopeOf(Verdict::Status status, bool is_specialised) {
  return status != Verdict::Status::kProved ? "" : is_specialised ? "these-shapes" : "all-shapes";
}
inline std::string_view ScopeOf(const Verdict& verdict) { return ScopeOf(verdict.status, !verdict.fixed.empty()); }
inline std::string_view ScopeOf(const RemapVerdict& verdict) { return ScopeOf(verdict.status, verdict.is_specialised); }

inline std::string_view NameOf(interpreter::FloatMode mode) {
  return mode == interpreter::FloatMode::kExact ? "exact" : "real";
}

}  // namespace tircheck::report
