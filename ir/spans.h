// The places in users' own files that TVM's spans name. A statement refers to one by a negative `line`, which every
// rewriter keeps. The numbers are the process's, so functions may move between modules.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tircheck::ir {

/// 0 if it names no file, as when TVM parsed a string.
int LineOfSpan(std::string_view file, int64_t line);
/// "kernels.py:12". Empty for a line that stands for no span.
std::string SpanOfLine(int line);

}  // namespace tircheck::ir
