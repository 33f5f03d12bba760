// What a user can say about a gate.
#pragma once

#include <string>
#include <vector>

#include "verifier/options.h"

namespace tircheck::gate {

struct Settings {
  /// For every pair. A pipeline makes dozens of them, so each gets less time than a pair that is checked alone.
  Options options = {.timeout_seconds = 10};
  /// The file of refutations that are known. Empty if there is none.
  std::string baseline = {};
  /// Accepts every refutation, and writes them to the baseline at the end.
  bool updates_baseline = false;
  /// Also fails on `unknown` and `invalid`.
  bool strict = false;
  std::vector<std::string> only_passes = {};
  std::vector<std::string> only_functions = {};
  std::vector<std::string> required_passes = {};
  /// Where the pairs that fail are saved.
  std::string save_folder = "tircheck-failures";
  /// Where verdicts are kept from one run to the next. Empty if they are not.
  std::string cache_folder = {};
  /// The reports that are written at the end. Empty if they are not.
  std::string junit_file = {};
  std::string html_file = {};
};

}  // namespace tircheck::gate
