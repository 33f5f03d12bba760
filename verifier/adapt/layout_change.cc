#include "verifier/adapt/layout_change.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/error.h"
#include "ir/rewriter.h"
#include "ir/script/formulas.h"
#include "ir/text.h"
#include "ir/visitor.h"
#include "verifier/remap/remapping.h"

namespace tircheck::verifier {
namespace {

using Status = Verdict::Status;

/// The options that bear on these symbols, which `pair` then rests on.
Options OptionsFor(const std::vector<Symbol>& used, const ir::script::FormulaReader& reader, Adaptation& pair) {
  Options options{.timeout_seconds = pair.options.timeout_seconds};
  for (const InputValue& literal : pair.literals) {
    if (reader.HasMet(literal.name)) options.sizes[literal.name] = literal.values[0];
  }
  for (const Symbol& symbol : used) {
    if (symbol.fixed) {
      options.sizes[symbol.name] = *symbol.fixed;
      pair.fixed.push_back(fmt::format("{} = {}", symbol.name, *symbol.fixed));
    } else if (symbol.role == Symbol::Role::kExtent) {
      options.assumptions.push_back(symbol.name + " >= 1");
    } else if (symbol.var->type.bits >= 32) {
      // The proof of a map goes no further.
      pair.options.assumptions.push_back(fmt::format(
          "{}{} <= {}",
          symbol.var->type.is_signed() ? fmt::format("-{} <= {} and ", Remapping::kLargest, symbol.name) : "",
          symbol.name, Remapping::kLargest));
    }
  }
  for (const std::string& text : pair.options.assumptions) {
    if (!ReadAssumption(text, used)) continue;
    options.assumptions.push_back(text);
    pair.assumptions.push_back(text);
  }
  return options;
}

}  // namespace

LayoutChange ProveLayoutChange(const std::string& name, LayoutChange shapes, const std::vector<Symbol>& symbols,
                               Adaptation& pair) {
  LayoutChange change = std::move(shapes);
  const std::string origin = "--remap " + name;
  const std::string text = pair.options.remaps.at(name);
  std::map<std::string, int64_t> literals;
  for (const InputValue& literal : pair.literals) {
    if (literal.type.is_integer()) literals[literal.name] = literal.values[0];
  }
  ir::script::FormulaReader reader(literals);
  change.map = reader.ReadMap(text, origin);
  if (change.map.indices.size() != change.old_shape.size()) {
    throw InputError(fmt::format("{}: the map has {}, but the buffer has rank {} in before", origin,
                                 Count(std::ssize(change.map.indices), "parameter"), change.old_shape.size()));
  }
  if (change.map.results.size() != change.new_shape.size()) {
    throw InputError(fmt::format("{}: the map has {}, but the buffer has rank {} in after", origin,
                                 Count(std::ssize(change.map.results), "result"), change.new_shape.size()));
  }
  std::unordered_map<ir::Var, ir::Expr> meanings;
  for (const ir::Var& var : reader.symbols()) {
    const auto symbol = std::ranges::find(symbols, var->name, &Symbol::name);
    if (symbol == symbols.end() || !symbol->var->type.is_integer())
      throw InputError(fmt::format("{}: before has no size or integer scalar named {}", origin, var->name));
    meanings[var] = symbol->var->type == var->type ? symbol->var : ir::Cast(var->type, symbol->var);
  }
  for (ir::Expr& result : change.map.results) result = ir::Substitute(result, meanings);

  std::vector<Symbol> used = symbols;
  std::erase_if(used, [&](const Symbol& symbol) {
    const auto has_it = [&](const ir::Expr& formula) {
      return ir::Contains(formula, [&](const ir::Expr& expr) { return expr == symbol.var; });
    };
    return std::ranges::none_of(change.old_shape, has_it) && std::ranges::none_of(change.new_shape, has_it) &&
           std::ranges::none_of(change.map.results, has_it);
  });
  const auto spell = [&](const std::vector<ir::Expr>& shape) {
    return "[" + Join(shape, ", ", [&](const ir::Expr& extent) { return Spell(extent, used); }) + "]";
  };
  RemapVerdict verdict;
  try {
    verdict = CheckRemap({spell(change.old_shape), text, spell(change.new_shape)}, OptionsFor(used, reader, pair));
  } catch (const InputError& error) {
    // It names an option of `tircheck remap`.
    const std::string_view message = error.what();
    throw InputError(origin + std::string(message.substr(std::min(message.find(": "), message.size()))));
  }
  if (const std::optional<RemapWitness>& witness = verdict.witness) {
    const auto show = [](const auto& size) { return fmt::format("{} = {}", size.first, size.second); };
    throw InputError(fmt::format("{}: {}{}", origin, witness->story,
                                 witness->sizes.empty() ? "" : ", where " + Join(witness->sizes, ", ", show)));
  }
  if (verdict.status != Status::kProved)
    throw Unsupported(
        fmt::format("a map of {} that is not proved one-to-one and in bounds ({})", name, verdict.reason));
  change.has_padding = verdict.padding != "0";
  return change;
}

}  // namespace tircheck::verifier
