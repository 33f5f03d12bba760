#include "ir/script/formulas.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/arithmetic.h"
#include "ir/error.h"
#include "ir/script/evaluator.h"
#include "ir/type_rules.h"
#include "ir/visitor.h"

namespace tircheck::ir::script {
namespace {

constexpr Type kIndex = Type::Int(64);
constexpr int kMostNodes = 2000;

/// The names that stand for values. So `T` may be a size, unless the same text has `T.min`.
void CollectNames(const Syntax& syntax, std::vector<std::string>& names) {
  if (syntax.kind == Syntax::Kind::kName && syntax.text != "True" && syntax.text != "False" && syntax.text != "None")
    names.emplace_back(syntax.text);
  const bool has_head = syntax.kind == Syntax::Kind::kCall || syntax.kind == Syntax::Kind::kAttribute;
  for (size_t i = 0; i < syntax.parts.size(); ++i) {
    if (i > 0 || !has_head || syntax.parts[i].kind != Syntax::Kind::kName) CollectNames(syntax.parts[i], names);
  }
}

void RequireFormula(const Expr& root) {
  if (root->size > kMostNodes) throw ScriptError(fmt::format("it has more than the limit of {} nodes", kMostNodes));
  ForEachExpr(root, [](const Expr& expr) {
    if (const std::string error = TypeError(*expr); !error.empty()) throw ScriptError(error);
    const bool is_plain = expr->kind <= ExprKind::kSelect || expr->kind == ExprKind::kIntImm ||
                          expr->kind == ExprKind::kVar || AsCall(expr, Builtin::kIfThenElse);
    if (!is_plain || !expr->type.is_scalar() || !(expr->type.is_integer() || expr->type.is_bool()))
      throw ScriptError("only arithmetic on integers can be used");
  });
}

std::vector<Expr> AsIndices(std::vector<Expr> values, const std::string& origin) {
  for (Expr& value : values) {
    if (value->type.is_bool()) throw InputError(origin + ": expected an integer, found a condition");
    value = Convert(kIndex, value);
  }
  return values;
}

}  // namespace

Expr FormulaReader::Symbol(const std::string& name) {
  Expr& symbol = met_[name];
  if (symbol) return symbol;
  const auto value = fixed_.find(name);
  return symbol = value != fixed_.end() ? IntImm(kIndex, value->second) : symbols_.emplace_back(NewVar(name, kIndex));
}

IndexMap FormulaReader::Read(std::string_view text, const std::string& origin, bool is_lambda) {
  // The brackets let a tuple go without its own, and the text span lines.
  const std::string bracketed = fmt::format("({}\n)", text);
  const Syntax syntax = ParseExpression(bracketed, origin, 1);
  try {
    if (is_lambda && syntax.kind != Syntax::Kind::kLambda)
      throw ScriptError("expected one lambda, such as 'lambda i, j: (j, i)'");
    const Syntax& body = is_lambda ? syntax.parts.back() : syntax;
    Evaluator evaluator(origin);
    IndexMap map;
    const auto is_index = [&](std::string_view name) {
      return std::ranges::any_of(map.indices, [&](const Var& index) { return index->name == name; });
    };
    for (size_t i = 0; is_lambda && i + 1 < syntax.parts.size(); ++i) {
      const std::string name(syntax.parts[i].text);
      if (is_index(name)) throw ScriptError(fmt::format("two indices are named {}", name));
      evaluator.names().Define(name, Value::Of(map.indices.emplace_back(NewVar(name, kIndex))));
    }
    std::vector<std::string> names;
    CollectNames(body, names);
    for (const std::string& name : names) {
      if (!is_index(name)) evaluator.names().Define(name, Value::Of(Symbol(name)));
    }
    for (const Value& item : evaluator.Evaluate(body).ToItems())
      RequireFormula(map.results.emplace_back(item.ToExpr()));
    return map;
  } catch (const ScriptError& error) {
    throw InputError(origin + ": " + error.what());
  } catch (const Unsupported& construct) {
    throw InputError(origin + ": cannot use " + construct.what());
  }
}

std::vector<Expr> FormulaReader::ReadShape(std::string_view text, const std::string& origin) {
  return AsIndices(Read(text, origin, false).results, origin);
}

IndexMap FormulaReader::ReadMap(std::string_view text, const std::string& origin) {
  IndexMap map = Read(text, origin, true);
  return {std::move(map.indices), AsIndices(std::move(map.results), origin)};
}

Expr FormulaReader::ReadCondition(std::string_view text, const std::string& origin) {
  const std::vector<Expr> values = Read(text, origin, false).results;
  if (values.size() != 1 || !values[0]->type.is_bool())
    throw InputError(fmt::format("{}: '{}' is not a condition", origin, text));
  return values[0];
}

}  // namespace tircheck::ir::script
