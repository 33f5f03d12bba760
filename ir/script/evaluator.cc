#include "ir/script/evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ir/error.h"
#include "ir/script/functions.h"
#include "ir/script/lexer.h"
#include "ir/script/operators.h"

namespace tircheck::ir::script {
namespace {

using Kind = Value::Kind;

Value ReadNumber(std::string_view spelling) {
  std::string text(spelling);
  std::erase(text, '_');
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : prefix == 'o' ? 8 : 10;
  const char* end = text.data() + text.size();
  uint64_t integer = 0;
  if (const auto read = std::from_chars(text.data() + (base == 10 ? 0 : 2), end, integer, base);
      read.ptr == end && read.ec == std::errc()) {
    return Value::Int(integer);
  }
  char* stop = nullptr;
  const double real = std::strtod(text.c_str(), &stop);
  if (stop != end) throw ScriptError(fmt::format("'{}' is not a number", spelling));
  return Value::Real(real);
}

Value Sequence(const std::vector<Expr>& exprs) {
  Value sequence{Kind::kSequence};
  for (const Expr& expr : exprs) sequence.items.push_back(Value::Of(expr));
  return sequence;
}

}  // namespace

Evaluator::Evaluator(std::string file) : file_(std::move(file)) {
  for (const char* root : {"T", "I", "R", "tvm", "TypeVar", "metadata", "float"}) {
    names_.Define(root, Value::Text(Kind::kPath, root));
  }
  names_.Define("tirx", Value::Text(Kind::kPath, "T"));
  names_.Define("range", Value::Text(Kind::kPath, "T.serial"));
  names_.Define("True", Value::Bool(true));
  names_.Define("False", Value::Bool(false));
  names_.Define("None", {});
}

Value Evaluator::Lookup(std::string_view name) const {
  if (const Value* value = names_.Find(std::string(name))) return *value;
  throw ScriptError(fmt::format("the name '{}' is not defined", name));
}

Value Evaluator::Evaluate(const Syntax& syntax) {
  const std::vector<Syntax>& parts = syntax.parts;
  const auto items = [&](Kind kind) {
    Value value{kind};
    for (const Syntax& part : parts) Append(part, value.items);
    return value;
  };
  switch (syntax.kind) {
    case Syntax::Kind::kAbsent:
      return {};
    case Syntax::Kind::kName:
      return Lookup(syntax.text);
    case Syntax::Kind::kNumber:
      return ReadNumber(syntax.text);
    case Syntax::Kind::kString:
      return Value::Text(Kind::kString, Unescape(syntax.text));
    case Syntax::Kind::kAttribute:
      return Member(Evaluate(parts[0]), syntax.text);
    case Syntax::Kind::kCall:
      return Call(syntax);
    case Syntax::Kind::kSubscript:
      return Subscript(syntax);
    case Syntax::Kind::kSlice:
      return Value::Of(Kind::kSlice, {Evaluate(parts[0]), Evaluate(parts[1]), Evaluate(parts[2])});
    case Syntax::Kind::kSequence:
      return items(Kind::kSequence);
    case Syntax::Kind::kDict: {
      Value dict{Kind::kDict};
      for (const Syntax& part : parts) dict.items.push_back(Evaluate(part));
      return dict;
    }
    case Syntax::Kind::kUnary:
      return ApplyUnary(syntax.text, Evaluate(parts[0]));
    case Syntax::Kind::kBinary: {
      const Value left = Evaluate(parts[0]);
      return ApplyBinary(syntax.text, left, Evaluate(parts[1]));
    }
    case Syntax::Kind::kIfElse: {
      const Value condition = Evaluate(parts[0]);
      if (condition.is_number()) return Evaluate(parts[condition.as_real() != 0 ? 1 : 2]);
      return Value::Of(Choose(true, condition, Evaluate(parts[1]), Evaluate(parts[2])));
    }
    case Syntax::Kind::kLambda:
      throw Unsupported("a lambda");
    default:
      throw ScriptError("'*' is out of place");
  }
}

void Evaluator::Append(const Syntax& syntax, std::vector<Value>& values) {
  if (syntax.kind != Syntax::Kind::kStarred) return values.push_back(Evaluate(syntax));
  for (Value& item : Evaluate(syntax.parts[0]).ToItems()) values.push_back(std::move(item));
}

Value Evaluator::Member(const Value& object, std::string_view name) const {
  if (object.kind == Kind::kPath) {
    const std::string path = fmt::format("{}.{}", object.text, name);
    if (const Value* function = names_.Find(path)) return *function;
    return Value::Text(Kind::kPath, path == "tvm.tirx" || path == "tvm.script.tirx" ? "T" : path);
  }
  if (name == "ty" && (object.kind == Kind::kType || object.kind == Kind::kBuffer)) return object;
  if (object.kind == Kind::kScalar && (name == "buffer" || name == "source"))
    return Value::Of(Kind::kBuffer, object.buffer);
  if (object.kind == Kind::kBuffer) {
    if (name == "data") return Value::Of(BufferData(object.buffer));
    if (name == "shape") return Sequence(object.buffer->shape);
    if (name == "strides") return Sequence(object.buffer->strides);
    if (name == "elem_offset") return Value::Of(object.buffer->elem_offset);
    if (name == "dtype") return Value::Of(object.buffer->dtype);
  }
  if (name == "dtype") return Value::Of(object.ToExpr()->type);
  throw ScriptError(fmt::format("there is no attribute '{}' here", name));
}

Value Evaluator::Subscript(const Syntax& syntax) {
  Value object = Evaluate(syntax.parts[0]);
  std::vector<Value> indices;
  for (size_t i = 1; i < syntax.parts.size(); ++i) Append(syntax.parts[i], indices);
  if (indices.size() == 1 && indices[0].kind == Kind::kSequence) indices = indices[0].ToItems();
  if (object.kind == Kind::kBuffer || object.kind == Kind::kScalar) {
    return {.kind = Kind::kRegion, .items = std::move(indices), .buffer = object.buffer};
  }
  // The printer leaves out strings of several lines. They are the messages of assertions.
  if (object.kind == Kind::kPath && object.text == "metadata" && indices.size() == 1) {
    const std::string& type = indices[0].ToText();
    if (type != "ir.StringImm" && type != "tirx.StringImm") throw Unsupported("metadata of type " + type);
    return Value::Text(Kind::kPath, "metadata[]");
  }
  if (object.kind == Kind::kPath && object.text == "metadata[]") return Value::Text(Kind::kString, " ");
  if (object.kind != Kind::kSequence || indices.size() != 1)
    throw ScriptError("only a buffer or a tuple can be indexed");
  const int64_t position = indices[0].ToInt() + (indices[0].ToInt() < 0 ? std::ssize(object.items) : 0);
  if (position < 0 || position >= std::ssize(object.items)) throw ScriptError("the index is outside the tuple");
  return object.items[position];
}

Arguments Evaluator::EvaluateArguments(const Syntax& call) {
  Arguments arguments{call.parts[0].Path()};
  for (size_t i = 1; i < call.parts.size(); ++i) {
    const Syntax& part = call.parts[i];
    if (part.kind != Syntax::Kind::kKeyword) {
      Append(part, arguments.positional);
    } else if (part.text == "layout" && !arguments.callee.ends_with("_matrix_sync")) {
      arguments.keywords.emplace_back(part.text,
                                      Value::Bool(part.parts[0].text != "None" && part.parts[0].text != "default"));
    } else {
      arguments.keywords.emplace_back(part.text, Evaluate(part.parts[0]));
    }
  }
  return arguments;
}

std::string Evaluator::CalledName(const Syntax& syntax) const {
  if (syntax.kind != Syntax::Kind::kCall) return {};
  const std::string path = syntax.parts[0].Path();
  const size_t dot = std::min(path.find('.'), path.size());
  const Value* root = names_.Find(path.substr(0, dot));
  const std::string full = root && root->kind == Kind::kPath ? root->text + path.substr(dot) : "";
  return full.starts_with("T.") ? full.substr(2) : "";
}

/// `T.comm_reducer(lambda x, y: x + y, [0])`. The identities give the parameters their types.
Value Evaluator::ReadReducer(const Syntax& call) {
  if (call.parts.size() != 3 || call.parts[1].kind != Syntax::Kind::kLambda)
    throw ScriptError("T.comm_reducer needs a lambda and a list of identities");
  const std::vector<Syntax>& lambda = call.parts[1].parts;
  Reducer reducer;
  for (const Value& identity : Evaluate(call.parts[2]).ToItems()) reducer.identity.push_back(identity.ToExpr());
  const size_t count = reducer.identity.size();
  if (lambda.size() != 2 * count + 1) throw ScriptError("a reducer takes two parameters for each identity");
  const Names::Scope scope(names_);
  for (size_t i = 0; i < 2 * count; ++i) {
    const Var var = NewVar(std::string(lambda[i].text), reducer.identity[i % count]->type);
    (i < count ? reducer.lhs : reducer.rhs).push_back(var);
    names_.Define(var->name, Value::Of(var));
  }
  for (const Value& result : Evaluate(lambda.back()).ToItems()) reducer.result.push_back(result.ToExpr());
  if (reducer.result.size() != count) throw ScriptError("a reducer gives one result for each identity");
  return {.kind = Kind::kReducer, .reducer = std::make_shared<const Reducer>(std::move(reducer))};
}

Value Evaluator::Call(const Syntax& syntax) {
  const Syntax& callee = syntax.parts[0];
  const bool is_member = callee.kind == Syntax::Kind::kAttribute;
  Value function = Evaluate(is_member ? callee.parts[0] : callee);
  if (is_member && function.kind == Kind::kBuffer)
    return CallBufferMethod(function.buffer, callee.text, EvaluateArguments(syntax));
  if (is_member && callee.text == "astype") {
    return Value::Of(function.ToExpr(EvaluateArguments(syntax).Required(0, "dtype").ToType().type));
  }
  if (is_member) function = Member(function, callee.text);
  if (function.kind != Kind::kFunction && function.kind != Kind::kPath) throw ScriptError("this cannot be called");
  if (function.kind == Kind::kPath && !function.text.starts_with("T.") &&
      function.text.find('.') != std::string::npos) {
    throw Unsupported("the call to " + function.text);
  }
  if (function.text == "T.comm_reducer") return ReadReducer(syntax);
  const Arguments arguments = EvaluateArguments(syntax);
  if (function.kind == Kind::kFunction) {
    std::vector<Expr> exprs;
    for (const Value& argument : arguments.positional) exprs.push_back(argument.ToArgument());
    return Value::Of(CallFunction(function.type, function.text, std::move(exprs)));
  }
  if (function.text == "TypeVar") return Value::Of(Type::Int(64));
  if (function.text == "float") {
    const Value& number = arguments.Required(0);
    return Value::Real(number.is_number() ? number.as_real() : ReadNumber(number.ToText()).as_real());
  }
  if (!function.text.starts_with("T.")) throw ScriptError("this cannot be called");
  return CallScriptFunction(std::string_view(function.text).substr(2), arguments);
}

}  // namespace tircheck::ir::script
