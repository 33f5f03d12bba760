// The syntax tree of the part of Python that TVMScript uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tircheck::ir::script {

/// An expression. Its text points into the source.
struct Syntax {
  enum class Kind : uint8_t {
    kAbsent,
    kName,
    kNumber,
    kString,
    kAttribute,  // object; text is the member
    kCall,       // callee, arguments
    kKeyword,    // value; text is the name
    kStarred,    // value
    kSubscript,  // object, indices
    kSlice,      // start, stop, step
    kSequence,   // items of a tuple or list
    kDict,       // key, value, key, value...
    kUnary,      // operand; text is the operator
    kBinary,     // operands; text is the operator
    kIfElse,     // condition, then, else
    kLambda,     // parameters, body
  };
  Kind kind = Kind::kAbsent;
  std::string_view text = {};
  std::vector<Syntax> parts = {};
  int line = 0;
  int depth = 1;

  bool is_absent() const { return kind == Kind::kAbsent; }
  /// "T.axis.remap" for that chain of attributes; empty for anything else.
  std::string Path() const;
};

struct Statement {
  enum class Kind : uint8_t {
    kExpression,  // value
    kAssign,      // target, value, annotation; text is "=" or an operator such as "+="
    kFor,         // target, iterator
    kWhile,       // condition
    kIf,          // condition
    kWith,        // context, target
    kAssert,      // condition, message
    kReturn,      // value
    kKeyword,     // text is "break", "continue" or "pass"
    kDef,         // decorator, return type, then each parameter as a keyword whose value is its annotation
    kClass,       // decorator
  };
  Kind kind;
  int line;
  std::string_view text = {};
  std::vector<Syntax> parts = {};
  std::vector<Statement> body = {};
  std::vector<Statement> otherwise = {};
};

/// The decorated functions and classes of a file, and its assignments. Any other top-level code, such as imports and
/// a `__main__` block, is skipped. Throws InputError.
std::vector<Statement> ParseFile(std::string_view source, const std::string& file);
Syntax ParseExpression(std::string_view source, const std::string& file, int line);

}  // namespace tircheck::ir::script
