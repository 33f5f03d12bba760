#include "ir/script/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "ir/error.h"

namespace tircheck::ir::script {
namespace {

using Kind = Token::Kind;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsWord(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0; }

class Lexer {
 public:
  Lexer(std::string_view source, const std::string& file, int line) : source_(source), file_(file), line_(line) {}

  std::vector<Token> Run() {
    while (at_ < source_.size()) {
      Indentation();
      LogicalLine();
    }
    for (; indents_.size() > 1; indents_.pop_back()) Emit(Kind::kDedent, 0);
    if (!tokens_.empty()) line_ = tokens_.back().line;
    Emit(Kind::kEnd, 0);
    return std::move(tokens_);
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\n'; }
  bool AtLineEnd() const { return Peek() == '\n' || Peek() == '\r'; }

  void Emit(Kind kind, size_t length) {
    tokens_.push_back({kind, source_.substr(std::min(at_, source_.size()), length), line_});
    at_ += length;
  }

  void SkipLineEnd() {
    at_ += Peek() == '\r' && Peek(1) == '\n' ? 2 : 1;
    if (at_ < source_.size()) ++line_;
  }

  void Indentation() {
    int column = 0;
    for (; Peek() == ' ' || Peek() == '\t'; ++at_) column = Peek() == '\t' ? column / 8 * 8 + 8 : column + 1;
    if (AtLineEnd() || Peek() == '#') return;
    // A script cut from a larger file may be indented as a whole.
    if (indents_.empty()) indents_.push_back(column);
    if (column > indents_.back()) {
      indents_.push_back(column);
      Emit(Kind::kIndent, 0);
    }
    for (; indents_.size() > 1 && column < indents_.back(); indents_.pop_back()) Emit(Kind::kDedent, 0);
    if (column != indents_.back()) throw InputError(file_, line_, "the indentation matches no enclosing level");
  }

  void LogicalLine() {
    const size_t first = tokens_.size();
    while (!AtLineEnd() || !open_.empty()) {
      if (at_ >= source_.size()) {
        throw InputError(file_, open_.back().line,
                         fmt::format("the file is cut off: '{}' is never closed", open_.back().text));
      }
      Next();
    }
    if (tokens_.size() > first) Emit(Kind::kNewline, 0);
    SkipLineEnd();
  }

  void Next() {
    const char c = Peek();
    if (AtLineEnd()) return SkipLineEnd();
    if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else if (c == '#') {
      while (!AtLineEnd()) ++at_;
    } else if (c == '\\' && (Peek(1) == '\n' || Peek(1) == '\r')) {
      ++at_;
      SkipLineEnd();
    } else if (c == '"' || c == '\'') {
      String();
    } else if (IsDigit(c) || (c == '.' && IsDigit(Peek(1)))) {
      Number();
    } else if (IsWord(c)) {
      size_t length = 1;
      while (IsWord(Peek(length))) ++length;
      Emit(Kind::kName, length);
    } else {
      Symbol();
    }
  }

  void Number() {
    size_t length = 1;
    const bool is_hex = Peek(1) == 'x' || Peek(1) == 'X';
    const auto is_sign = [&] {
      return !is_hex && (Peek(length) == '-' || Peek(length) == '+') && (Peek(length - 1) | 0x20) == 'e';
    };
    while (IsWord(Peek(length)) || Peek(length) == '.' || is_sign()) ++length;
    Emit(Kind::kNumber, length);
  }

  void String() {
    // A prefix such as r or f has just been read as a name.
    if (!tokens_.empty() && tokens_.back().kind == Kind::kName && tokens_.back().text.size() == 1 &&
        tokens_.back().text.end() == source_.begin() + at_) {
      tokens_.pop_back();
    }
    const std::string_view quote = source_.substr(at_, Peek(1) == Peek() && Peek(2) == Peek() ? 3 : 1);
    const int line = line_;
    const size_t start = at_ += quote.size();
    while (at_ >= source_.size() || !source_.substr(at_).starts_with(quote)) {
      if (at_ >= source_.size()) throw InputError(file_, line, "the file is cut off: a string is never closed");
      if (AtLineEnd() && quote.size() == 1) throw InputError(file_, line, "a string is never closed");
      if (Peek() == '\\') ++at_;
      if (AtLineEnd()) {
        SkipLineEnd();
      } else {
        ++at_;
      }
    }
    tokens_.push_back({Kind::kString, source_.substr(start, at_ - start), line});
    at_ += quote.size();
  }

  void Symbol() {
    static constexpr auto kLong =
        std::to_array<std::string_view>({"//=", "<<=", ">>=", "**", "//", "<<", ">>", "<=", ">=", "==", "!=",
                                         "->",  "+=",  "-=",  "*=", "/=", "%=", "&=", "|=", "^=", "..."});
    const char c = Peek();
    const auto* match =
        std::ranges::find_if(kLong, [&](auto text) { return text[0] == c && source_.substr(at_).starts_with(text); });
    if (match == kLong.end() && std::string_view("()[]{},:;.@=+-*/%&|^~<>").find(c) == std::string_view::npos) {
      const bool visible = std::isprint(static_cast<unsigned char>(c)) != 0;
      throw InputError(file_, line_,
                       "this is not TVMScript: unexpected " +
                           (visible ? fmt::format("character '{}'", c) : fmt::format("byte {:#04x}", int{c})));
    }
    Emit(Kind::kSymbol, match == kLong.end() ? 1 : match->size());
    if (c == '(' || c == '[' || c == '{') open_.push_back(tokens_.back());
    if ((c == ')' || c == ']' || c == '}') && !open_.empty()) open_.pop_back();
  }

  std::string_view source_;
  const std::string& file_;
  int line_;
  size_t at_ = 0;
  std::vector<int> indents_;
  std::vector<Token> open_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view source, const std::string& file, int first_line) {
  return Lexer(source, file, first_line).Run();
}

std::string Unescape(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      result += text[i];
    } else if (const char c = text[++i]; c == 'x' && i + 2 < text.size()) {
      result += static_cast<char>(std::strtol(std::string(text.substr(i + 1, 2)).c_str(), nullptr, 16));
      i += 2;
    } else {
      result += c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
    }
  }
  return result;
}

}  // namespace tircheck::ir::script
