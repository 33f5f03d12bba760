// Entries from earlier runs, in a folder that any number of processes may share.
//
// Each build of tircheck has its own part of the folder, named by a hash of its code, since a version's number stays
// the same while a verdict is mended. So a file's format needs no version.
#pragma once

#include <filesystem>
#include <optional>

#include "gate/entry.h"
#include "gate/settings.h"

namespace tircheck::gate {

class VerdictCache {
 public:
  /// Without a folder in the settings it keeps nothing.
  explicit VerdictCache(const Settings& settings);

  /// `key` must tell apart all that the settings do not.
  std::optional<std::vector<Entry>> Find(const std::string& key) const;
  /// Does nothing if one fails, since its pair must be saved, or is unknown, since that may depend on the
  /// machine. Throws InputError.
  void Add(const std::string& key, const std::vector<Entry>& entries) const;

 private:
  std::filesystem::path PathOf(const std::string& key) const;

  std::filesystem::path folder_;
  std::string settings_;
};

}  // namespace tircheck::gate
