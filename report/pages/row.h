// One pair in a report for CI or for a browser.
#pragma once

#include "report/record.h"

namespace tircheck::report {

struct Row {
  /// A verdict's name, or "unreadable", or "failed" for what is no pair.
  std::string verdict;
  std::string pass = {};
  /// Its function, its file or its folder.
  std::string subject = {};
  std::string kind = {};
  std::string method = {};
  /// The report for people.
  std::string text = {};
  double seconds = 0;
  /// Unset if it passes, or is excused, as by a baseline.
  bool fails = false;
  std::optional<Picture> picture = {};
  std::array<ir::Listing, 2> listings = {};

  bool passes() const { return verdict == "proved" || verdict == "tested"; }
  std::string_view headline() const { return std::string_view(text).substr(0, text.find('\n')); }
};

Row RowOf(const Record& record);
/// From the line of `--json` and the report for people, as gates and campaigns keep them. Throws InputError.
Row RowOf(const std::string& json, std::string text);

}  // namespace tircheck::report
