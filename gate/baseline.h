// The refutations that a project knows of, and does not want to fail on. docs/gate.md gives the file's format.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "gate/entry.h"
#include "ir/module.h"

namespace tircheck::gate {

class Baseline {
 public:
  /// Empty if `path` is. Throws InputError.
  explicit Baseline(const std::string& path);

  bool Has(const Entry& refutation) const;
  /// How many of its refutations are not among these entries.
  size_t CountAbsent(const std::vector<Entry>& entries) const;

  /// Writes the refutations among the entries, and returns how many there are. Throws InputError.
  static size_t Write(const std::string& path, const std::vector<Entry>& entries);
  /// A value for Entry::program. It is the same in every run and on every machine.
  static std::string Identify(const ir::Module& before);

 private:
  std::set<std::string> known_;
};

}  // namespace tircheck::gate
