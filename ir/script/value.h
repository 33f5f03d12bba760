// What a piece of a script evaluates to: a Python value, or a part of the IR.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "ir/stmt.h"

namespace tircheck::ir::script {

/// A mistake in a script. The statement being read adds the file and the line.
class ScriptError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Value {
  enum class Kind : uint8_t {
    kNone,
    kBool,      // integer
    kInt,       // integer
    kFloat,     // real
    kString,    // text
    kSequence,  // items
    kDict,      // items: key, value, key, value...
    kSlice,     // items: start, stop, step
    kPath,      // text: a dotted name from TVM, such as "T.axis"
    kFunction,  // text, and the type that it returns
    kType,      // type, pointee. Also a variable that has no name yet
    kTarget,    // items, as a dict's
    kExpr,      // expr
    kBuffer,    // buffer
    kScalar,    // buffer: a mutable variable, which TVM keeps in a buffer of one element
    kRegion,    // buffer, and items: its indices and slices
    kReducer,   // reducer
  };
  Kind kind = Kind::kNone;
  /// Wide enough for both int64 and uint64.
  __int128 integer = 0;
  double real = 0;
  std::string text = {};
  std::vector<Value> items = {};
  Type type = {};
  Pointee pointee = {};
  Expr expr = nullptr;
  Buffer buffer = nullptr;
  std::shared_ptr<const Reducer> reducer = nullptr;

  static Value Int(__int128 value) { return {.kind = Kind::kInt, .integer = value}; }
  static Value Bool(bool value) { return {.kind = Kind::kBool, .integer = value ? 1 : 0}; }
  static Value Real(double value) { return {.kind = Kind::kFloat, .real = value}; }
  static Value Text(Kind kind, std::string text) { return {.kind = kind, .text = std::move(text)}; }
  static Value Of(Expr expr) { return {.kind = Kind::kExpr, .expr = std::move(expr)}; }
  static Value Of(Kind kind, Buffer buffer) { return {.kind = kind, .buffer = std::move(buffer)}; }
  static Value Of(Kind kind, std::vector<Value> items) { return {.kind = kind, .items = std::move(items)}; }
  static Value Of(Type type, Pointee pointee = {}) {
    return {.kind = Kind::kType, .type = type, .pointee = std::move(pointee)};
  }

  bool is_none() const { return kind == Kind::kNone; }
  bool is_number() const { return kind == Kind::kBool || kind == Kind::kInt || kind == Kind::kFloat; }
  double as_real() const { return kind == Kind::kFloat ? real : static_cast<double>(integer); }

  // Conversions. Each throws ScriptError for a value of the wrong kind.

  /// A bare integer is an int32 and a bare float a float32.
  Expr ToExpr() const;
  /// Like ToExpr, but converted to `wanted`.
  Expr ToExpr(Type wanted) const;
  /// A buffer stands for itself, as in the arguments of a call.
  Expr ToArgument() const;
  int ToInt() const;
  const std::string& ToText() const;
  /// A type, or its name.
  Value ToType() const;
  /// The items of a sequence, or else the value alone.
  std::vector<Value> ToItems() const;
  /// A slice becomes a Ramp.
  Access ToAccess() const;
  Region ToRegion() const;
  Annotation ToAnnotation() const;
};

/// Whether it is a buffer of one cell, which TVM may print by its bare name where it is loaded or stored.
bool IsOneCell(const Value& value);

/// The arguments of a call.
class Arguments {
 public:
  std::string callee;
  std::vector<Value> positional = {};
  std::vector<std::pair<std::string, Value>> keywords = {};

  /// None if it was not given.
  const Value& Optional(size_t position, std::string_view name) const;
  const Value& Keyword(std::string_view name) const { return Optional(positional.size(), name); }
  const Value& Required(size_t position, std::string_view name = "") const;
};

}  // namespace tircheck::ir::script
