#include "ir/script/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "ir/error.h"
#include "ir/limits.h"
#include "ir/script/lexer.h"

namespace tircheck::ir::script {
namespace {

using enum Syntax::Kind;

// Python's precedence, loosest first.
constexpr int kOr = 1;
constexpr int kNot = 3;
constexpr int kCompare = 4;
constexpr int kSign = 11;
constexpr int kPower = 12;

int Precedence(const Token& token) {
  static constexpr auto kOperators = std::to_array<std::pair<std::string_view, int>>(
      {{"+", 9},         {"*", 10},        {"-", 9},         {"//", 10},      {"%", 10},
       {"/", 10},        {"<", kCompare},  {"<=", kCompare}, {">", kCompare}, {">=", kCompare},
       {"==", kCompare}, {"!=", kCompare}, {"or", kOr},      {"and", 2},      {"|", 5},
       {"^", 6},         {"&", 7},         {"<<", 8},        {">>", 8},       {"**", kPower}});
  if (token.kind != Token::Kind::kSymbol && token.kind != Token::Kind::kName) return 0;
  for (const auto& [text, precedence] : kOperators) {
    if (text == token.text) return precedence;
  }
  return 0;
}

template <typename... Parts>
std::vector<Syntax> List(Parts&&... parts) {
  std::vector<Syntax> list;
  list.reserve(sizeof...(parts));
  (list.push_back(std::forward<Parts>(parts)), ...);
  return list;
}

class Parser {
 public:
  Parser(std::string_view source, const std::string& file, int line)
      : file_(file), tokens_(Tokenize(source, file, line)) {}

  std::vector<Statement> File() {
    std::vector<Statement> statements;
    while (Peek().kind != Token::Kind::kEnd) {
      if (At("@")) {
        Decorated(statements);
        continue;
      }
      const size_t start = at_;
      try {
        Statement statement = Simple();
        if (statement.kind == Statement::Kind::kAssign) statements.push_back(std::move(statement));
      } catch (const InputError&) {
        // Ordinary Python. If the program needs a name from it, that is reported where the name is used.
        depth_ = 0;
      }
      at_ = start;
      SkipStatement();
    }
    return statements;
  }

  Syntax WholeExpression() {
    Syntax expression = Expression();
    Expect(Token::Kind::kNewline, "the end of the expression");
    return expression;
  }

 private:
  class Nested {
   public:
    explicit Nested(Parser& parser) : parser_(parser) { parser.RequireDepth(++parser.depth_); }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --parser_.depth_; }

   private:
    Parser& parser_;
  };

  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& Take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }
  bool At(std::string_view text) const { return Peek().text == text && Peek().kind != Token::Kind::kString; }
  bool Accept(std::string_view text) { return At(text) && (++at_ != 0); }
  bool Accept(Token::Kind kind) { return Peek().kind == kind && (++at_ != 0); }

  [[noreturn]] void Unexpected(std::string_view expected) const {
    const Token& token = Peek();
    const bool at_end = std::all_of(&token, &tokens_.back(), [](const Token& rest) {
      return rest.kind == Token::Kind::kNewline || rest.kind == Token::Kind::kDedent;
    });
    const std::string found = at_end                               ? "the end of the file: it may be cut off"
                              : token.kind == Token::Kind::kIndent ? "an indented line"
                              : token.text.empty()                 ? "the end of the line"
                                                                   : fmt::format("'{}'", token.text.substr(0, 40));
    throw InputError(file_, token.line, fmt::format("expected {}, found {}", expected, found));
  }

  void Expect(std::string_view text) {
    if (!Accept(text)) Unexpected(fmt::format("'{}'", text));
  }

  const Token& Expect(Token::Kind kind, std::string_view description) {
    if (Peek().kind != kind) Unexpected(description);
    return Take();
  }

  void RequireDepth(int depth) const {
    if (depth > kMaxNesting) {
      throw InputError(file_, Peek().line, fmt::format("the program nests deeper than the limit of {}", kMaxNesting));
    }
  }

  Syntax Node(Syntax::Kind kind, std::string_view text, std::vector<Syntax> parts) const {
    Syntax node{kind, text, std::move(parts), tokens_[at_ - 1].line};
    for (const Syntax& part : node.parts) node.depth = std::max(node.depth, part.depth + 1);
    if (!node.parts.empty() && node.parts[0].line != 0) node.line = node.parts[0].line;
    RequireDepth(depth_ + node.depth);
    return node;
  }

  /// Comma-separated items, and the bracket that closes them.
  template <typename Item>
  void Items(std::string_view close, Item item) {
    while (!Accept(close)) {
      item();
      if (!At(close)) Expect(",");
    }
  }

  Syntax Atom() {
    const Token& token = Peek();
    if (Accept(Token::Kind::kName)) return Node(kName, token.text, {});
    if (Accept(Token::Kind::kNumber)) return Node(kNumber, token.text, {});
    if (Accept(Token::Kind::kString)) return Node(kString, token.text, {});
    std::vector<Syntax> items;
    if (Accept("{")) {
      Items("}", [&] {
        items.push_back(Expression());
        Expect(":");
        items.push_back(Expression());
      });
      return Node(kDict, {}, std::move(items));
    }
    if (!Accept("(") && !Accept("[")) Unexpected("an expression");
    Items(token.text == "(" ? ")" : "]", [&] { items.push_back(Expression()); });
    const bool is_group = token.text == "(" && items.size() == 1 && tokens_[at_ - 2].text != ",";
    return is_group ? std::move(items[0]) : Node(kSequence, {}, std::move(items));
  }

  Syntax Index() {
    const auto bound = [&] { return At(":") || At(",") || At("]") ? Syntax{} : Expression(); };
    Syntax start = At(":") ? Syntax{} : Expression();
    if (!Accept(":")) return start;
    Syntax stop = bound();
    return Node(kSlice, {}, List(std::move(start), std::move(stop), Accept(":") ? bound() : Syntax{}));
  }

  Syntax Argument() {
    if (Peek().kind != Token::Kind::kName || Peek(1).text != "=") return Expression();
    const std::string_view name = Take().text;
    Take();
    return Node(kKeyword, name, List(Expression()));
  }

  Syntax Primary() {
    for (Syntax result = Atom();;) {
      if (!At(".") && !At("(") && !At("[")) return result;
      std::vector<Syntax> parts = List(std::move(result));
      if (Accept(".")) {
        result = Node(kAttribute, Expect(Token::Kind::kName, "a name").text, std::move(parts));
      } else if (Accept("(")) {
        Items(")", [&] { parts.push_back(Argument()); });
        result = Node(kCall, {}, std::move(parts));
      } else {
        Take();
        Items("]", [&] { parts.push_back(Index()); });
        result = Node(kSubscript, {}, std::move(parts));
      }
    }
  }

  Syntax Operators(int loosest) {
    const Nested nested(*this);
    Syntax left;
    if (const std::string_view sign = Peek().text; Accept("not") || Accept("-") || Accept("+") || Accept("~")) {
      left = Node(kUnary, sign, List(Operators(sign == "not" ? kNot : kSign)));
    } else {
      left = Primary();
    }
    Syntax compared;
    for (int precedence = 0; (precedence = Precedence(Peek())) >= loosest;) {
      const std::string_view symbol = Take().text;
      Syntax right = Operators(precedence == kPower ? kSign : precedence + 1);
      Syntax chained =
          std::exchange(compared, precedence == kCompare && Precedence(Peek()) == kCompare ? right : Syntax{});
      if (chained.is_absent()) {
        left = Node(kBinary, symbol, List(std::move(left), std::move(right)));
      } else {
        left = Node(kBinary, "and",
                    List(std::move(left), Node(kBinary, symbol, List(std::move(chained), std::move(right)))));
      }
    }
    return left;
  }

  Syntax Expression() {
    if (Accept("*")) return Node(kStarred, {}, List(Operators(kOr)));
    if (Accept("lambda")) {
      const Nested nested(*this);
      std::vector<Syntax> parts;
      Items(":", [&] { parts.push_back(Node(kName, Expect(Token::Kind::kName, "a parameter").text, {})); });
      parts.push_back(Expression());
      return Node(kLambda, {}, std::move(parts));
    }
    Syntax value = Operators(kOr);
    if (!Accept("if")) return value;
    const Nested nested(*this);
    Syntax condition = Operators(kOr);
    Expect("else");
    return Node(kIfElse, {}, List(std::move(condition), std::move(value), Expression()));
  }

  /// An expression, or a tuple without its brackets.
  Syntax Expressions() {
    Syntax first = Expression();
    if (!At(",")) return first;
    std::vector<Syntax> items = List(std::move(first));
    while (Accept(",") && !At("=") && !At("in") && Peek().kind != Token::Kind::kNewline) items.push_back(Expression());
    return Node(kSequence, {}, std::move(items));
  }

  Statement Simple() {
    using Kind = Statement::Kind;
    const int line = Peek().line;
    if (At("break") || At("continue") || At("pass")) return {Kind::kKeyword, line, Take().text};
    if (Accept("return")) {
      return {Kind::kReturn, line, {}, List(Peek().kind == Token::Kind::kNewline ? Syntax{} : Expression())};
    }
    if (Accept("assert")) {
      Syntax condition = Expression();
      return {Kind::kAssert, line, {}, List(std::move(condition), Accept(",") ? Expression() : Syntax{})};
    }
    Syntax target = Expressions();
    Syntax annotation = Accept(":") ? Expression() : Syntax{};
    const bool assigns = Peek().kind == Token::Kind::kSymbol && Peek().text.ends_with('=');
    if (!assigns && annotation.is_absent()) return {Kind::kExpression, line, {}, List(std::move(target))};
    const std::string_view symbol = assigns ? Take().text : "=";
    return {Kind::kAssign, line, symbol,
            List(std::move(target), assigns ? Expressions() : Syntax{}, std::move(annotation))};
  }

  void SimpleLine(std::vector<Statement>& statements) {
    do {
      statements.push_back(Simple());
    } while (Accept(";") && Peek().kind != Token::Kind::kNewline);
    Expect(Token::Kind::kNewline, "the end of the line");
  }

  std::vector<Statement> Suite() {
    const Nested nested(*this);
    std::vector<Statement> body;
    Expect(":");
    if (!Accept(Token::Kind::kNewline)) {
      SimpleLine(body);
      return body;
    }
    Expect(Token::Kind::kIndent, "an indented block");
    while (!Accept(Token::Kind::kDedent)) AnyStatement(body);
    return body;
  }

  Statement If(int line) {
    const Nested nested(*this);
    Statement statement{Statement::Kind::kIf, line, {}, List(Expression()), Suite()};
    if (At("elif")) {
      statement.otherwise.push_back(If(Take().line));
    } else if (Accept("else")) {
      statement.otherwise = Suite();
    }
    return statement;
  }

  Statement With(int line) {
    const Nested nested(*this);
    Syntax context = Expression();
    Statement statement{
        Statement::Kind::kWith, line, {}, List(std::move(context), Accept("as") ? Primary() : Syntax{})};
    if (Accept(",")) {
      statement.body.push_back(With(line));
    } else {
      statement.body = Suite();
    }
    return statement;
  }

  void AnyStatement(std::vector<Statement>& statements) {
    const int line = Peek().line;
    if (At("@")) {
      Decorated(statements);
    } else if (Accept("if")) {
      statements.push_back(If(line));
    } else if (Accept("with")) {
      statements.push_back(With(line));
    } else if (Accept("while")) {
      statements.push_back({Statement::Kind::kWhile, line, {}, List(Expression()), Suite()});
    } else if (Accept("for")) {
      Syntax target = Expressions();
      Expect("in");
      statements.push_back({Statement::Kind::kFor, line, {}, List(std::move(target), Expression()), Suite()});
    } else {
      SimpleLine(statements);
    }
  }

  /// Keeps a `prim_func` or an `ir_module`, and skips anything else that is decorated, such as a Relax function.
  void Decorated(std::vector<Statement>& statements) {
    Expect("@");
    Syntax decorator = Expression();
    Expect(Token::Kind::kNewline, "the end of the line");
    if (At("@")) return;
    const std::string path = (decorator.kind == kCall ? decorator.parts[0] : decorator).Path();
    const int line = Peek().line;
    if (path.ends_with("ir_module")) {
      Expect("class");
      const std::string_view name = Expect(Token::Kind::kName, "a name").text;
      statements.push_back({Statement::Kind::kClass, line, name, List(std::move(decorator)), Suite()});
    } else if (path.ends_with("prim_func")) {
      statements.push_back(Def(std::move(decorator)));
    } else {
      SkipStatement();
    }
  }

  Statement Def(Syntax decorator) {
    const int line = Peek().line;
    Expect("def");
    Statement def{Statement::Kind::kDef, line, Expect(Token::Kind::kName, "a name").text,
                  List(std::move(decorator), Syntax{})};
    Expect("(");
    Items(")", [&] {
      const std::string_view name = Expect(Token::Kind::kName, "a parameter").text;
      Expect(":");
      def.parts.push_back(Node(kKeyword, name, List(Expression())));
    });
    if (Accept("->")) def.parts[1] = Expression();
    def.body = Suite();
    return def;
  }

  /// Skips a line and the block under it.
  void SkipStatement() {
    for (int level = 0; Peek().kind != Token::Kind::kEnd;) {
      const Token::Kind kind = Take().kind;
      level += kind == Token::Kind::kIndent ? 1 : kind == Token::Kind::kDedent ? -1 : 0;
      const bool ends_line = kind == Token::Kind::kNewline || kind == Token::Kind::kDedent;
      if (ends_line && level <= 0 && Peek().kind != Token::Kind::kIndent) return;
    }
  }

  const std::string& file_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

std::string Syntax::Path() const {
  if (kind == Kind::kName) return std::string(text);
  const std::string object = kind == Kind::kAttribute ? parts[0].Path() : "";
  return object.empty() ? "" : object + "." + std::string(text);
}

std::vector<Statement> ParseFile(std::string_view source, const std::string& file) {
  return Parser(source, file, 1).File();
}

Syntax ParseExpression(std::string_view source, const std::string& file, int line) {
  return Parser(source, file, line).WholeExpression();
}

}  // namespace tircheck::ir::script
