// What a coordinator asks of a worker, and what comes back. A result depends on its task alone, so it does not matter
// which worker takes one, or how often.
#pragma once

#include <map>

#include "fuzz/finding.h"

namespace tircheck::fuzz {

/// A case that failed, before it has been reduced and confirmed.
struct Suspect {
  uint64_t number = 0;
  Signature signature;
  /// As ToJson(Case).
  std::string given;

  void VisitFields(auto& field) {
    field("number", number);
    signature.VisitFields(field);
    field("given", given);
  }
};

/// A case in which a pass made a kind of change that may be new.
struct Candidate {
  uint64_t number = 0;
  std::vector<int64_t> keys;
  std::string given;

  void VisitFields(auto& field) {
    field("number", number);
    field("keys", keys);
    field("given", given);
  }
};

struct Task {
  /// The same for all tasks of one run of a campaign. It starts with the version of the program.
  std::string run;
  /// With no `python`, the worker chooses.
  Setup setup;
  uint64_t seed = 0;
  /// The cases to run. If there are none, `suspect` is to be reduced.
  uint64_t first = 0;
  uint64_t count = 0;
  /// Cases to mutate, as ToJson(Case): the campaign's own, and the user's.
  std::vector<std::string> favourites = {};
  std::vector<std::string> corpus = {};
  Suspect suspect = {};
  /// Cases that ended the worker itself when this task was last tried, each followed by the signal.
  std::vector<int64_t> fatal = {};
};

struct Result {
  /// Set if the task cannot be done at all.
  std::string error = {};
  /// The case that ended the worker, and the signal.
  std::vector<int64_t> fatal = {};
  std::map<std::string, int64_t> counts = {};
  std::vector<Suspect> suspects = {};
  std::vector<Candidate> candidates = {};
  /// Of a reduction that was confirmed, as ToJson(Finding).
  std::string finding = {};
};

std::string ToJson(Task task);
std::string ToJson(Result result);
/// These throw InputError.
Task ParseTask(const std::string& json);
Result ParseResult(const std::string& json);

}  // namespace tircheck::fuzz
