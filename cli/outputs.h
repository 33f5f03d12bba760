// The files that a command writes about its pairs: --junit, --html and --witness.
#pragma once

#include "cli/commands.h"

namespace tircheck::cli {

class Outputs {
 public:
  /// `is_single` says that there will be one pair. Otherwise each witness gets a folder with its pair's number.
  Outputs(const Request& request, bool is_single) : request_(request), is_single_(is_single) {}

  /// Takes its evidence, which may be large.
  void Add(report::Record& record);
  void Finish(const std::string& summary = "") const;

 private:
  const Request& request_;
  bool is_single_;
  size_t count_ = 0;
  std::vector<report::Row> rows_;
};

/// So that the page can show what a pass changed, even if it is right.
void ListPair(const Request& request, const ir::Module& before, const ir::Module& after, Verdict& verdict);

}  // namespace tircheck::cli
