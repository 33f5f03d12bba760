// One run of a gate, shared by its processes through a temporary folder. That holds the settings, a journal to which
// each process adds its entries, and a `sitecustomize` through which every Python that starts joins in.
#pragma once

#include <filesystem>
#include <map>

#include "gate/entry.h"
#include "gate/settings.h"

namespace tircheck::gate {

/// Every method throws InputError if a file cannot be read or written.
class Session {
 public:
  /// Starts one. A Python that lacks the tircheck package looks for it in `fallback`.
  static Session Create(Settings settings, const std::string& fallback = "");
  /// Joins one.
  explicit Session(std::filesystem::path folder);

  const Settings& settings() const { return settings_; }
  /// What must be set for a child process to join.
  std::map<std::string, std::string> Environment() const;
  void Append(const std::vector<Entry>& entries) const;
  /// The entries from `offset` on, which it moves to their end.
  std::vector<Entry> Read(size_t& offset) const;
  /// The Pythons that could not join, each with the cause.
  std::vector<std::string> Absentees() const;
  /// Ends it for all its processes.
  void Remove() const;

 private:
  std::filesystem::path folder_;
  Settings settings_;
};

}  // namespace tircheck::gate
