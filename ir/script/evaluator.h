// Gives a script's expressions their values. Nothing is executed: only the names that TVMScript defines have a meaning.
#pragma once

#include <string>

#include "ir/scope.h"
#include "ir/script/syntax.h"
#include "ir/script/value.h"

namespace tircheck::ir::script {

class Evaluator {
 public:
  using Names = ScopedMap<std::string, Value>;

  explicit Evaluator(std::string file);

  const std::string& file() const { return file_; }
  Names& names() { return names_; }

  /// None for an absent part.
  Value Evaluate(const Syntax& syntax);
  /// A `layout` argument is kept unevaluated, as a bool that says whether there is one.
  Arguments EvaluateArguments(const Syntax& call);
  /// "sblock" for a call to `T.sblock`; empty for anything but a call into `T`.
  std::string CalledName(const Syntax& syntax) const;

 private:
  Value Lookup(std::string_view name) const;
  Value Member(const Value& object, std::string_view name) const;
  Value Subscript(const Syntax& syntax);
  Value Call(const Syntax& syntax);
  Value ReadReducer(const Syntax& call);
  void Append(const Syntax& syntax, std::vector<Value>& values);

  std::string file_;
  Names names_;
};

}  // namespace tircheck::ir::script
