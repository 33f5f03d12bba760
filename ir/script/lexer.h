// Python's tokens, with indentation as tokens of its own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tircheck::ir::script {

struct Token {
  enum class Kind : uint8_t { kName, kNumber, kString, kSymbol, kNewline, kIndent, kDedent, kEnd };
  Kind kind;
  /// Points into the source. For a string, what stands between the quotes.
  std::string_view text;
  int line;
};

/// Ends with kEnd. Throws InputError.
std::vector<Token> Tokenize(std::string_view source, const std::string& file, int first_line = 1);
std::string Unescape(std::string_view text);

}  // namespace tircheck::ir::script
