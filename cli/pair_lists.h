// Finds the pairs that `check` is asked about.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/options.h"

namespace tircheck::cli {

struct Pair {
  std::string before;
  std::string after;
  /// What it says differently from the command line.
  std::string pass = {};
  std::optional<FloatMode> floats = {};
  std::map<std::string, int64_t> sizes = {};
  std::map<std::string, std::string> remaps = {};
  /// That of the next pair, if that starts where this one ends.
  std::string next_pass = {};
};

/// One JSON object a line. Its paths are relative to the file. Throws InputError.
std::vector<Pair> ReadPairList(const std::string& path);

/// Each numbered dump, such as `07-FlattenBuffer.json`, against the next. Of two with one number, JSON is preferred.
/// A dump named `input` starts a new chain. Throws InputError.
std::vector<Pair> PairsInFolder(const std::string& folder);

/// Sets each pair's `next_pass`. `default_pass` made the pairs that name none.
void NoteNextPasses(std::vector<Pair>& pairs, const std::string& default_pass);

/// The command line's options, with what the pair says differently.
Options OptionsOf(const Pair& pair, Options options);

}  // namespace tircheck::cli
