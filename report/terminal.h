// Reports for people.
#pragma once

#include <string>
#include <vector>

#include "report/record.h"
#include "verifier/execute.h"
#include "verifier/remap/remap.h"

namespace tircheck::report {

/// Names come from the program, and must not be able to steer the terminal.
std::string Printable(std::string text);
/// For a terminal: the word that opens a line is coloured by what it means.
std::string Colored(std::string_view text);

/// A failure reads like a compiler's error: pass, kind, place, input, both values, and a command that replays it.
std::string Describe(const Record& record);
/// One line, for a pair among many.
std::string Headline(const Record& record);
/// Counts by verdict, and what was not judged by reason.
std::string Summarize(const std::vector<Record>& records);
std::string Describe(const Execution& execution);
std::string Describe(const RemapVerdict& verdict);

}  // namespace tircheck::report
