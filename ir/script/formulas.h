// Reads the shapes, index maps and conditions that users type on the command line.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/index_map.h"

namespace tircheck::ir::script {

/// Indices are int64, as in TVM's `IndexMap.from_func`. So is any name that nothing defines, which is a symbol and the
/// same one in every text. `origin` names the text in messages. Each method throws InputError.
class FormulaReader {
 public:
  /// The symbols in `fixed` are read as those literals.
  explicit FormulaReader(std::map<std::string, int64_t> fixed) : fixed_(std::move(fixed)) {}

  /// "16, n" or "(16, n)".
  std::vector<Expr> ReadShape(std::string_view text, const std::string& origin);
  /// "lambda i, j: (j, i)".
  IndexMap ReadMap(std::string_view text, const std::string& origin);
  Expr ReadCondition(std::string_view text, const std::string& origin);

  /// Those that are not fixed, in order of appearance.
  const std::vector<Var>& symbols() const { return symbols_; }
  bool HasMet(const std::string& name) const { return met_.contains(name); }

 private:
  IndexMap Read(std::string_view text, const std::string& origin, bool is_lambda);
  Expr Symbol(const std::string& name);

  std::map<std::string, int64_t> fixed_;
  std::map<std::string, Expr> met_;
  std::vector<Var> symbols_;
};

}  // namespace tircheck::ir::script
