// A pair on its way to having one signature.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "verifier/concrete/input_space.h"

namespace tircheck::verifier {

/// A copy of a module, one of whose functions may be replaced.
class Draft {
 public:
  explicit Draft(const Subject& subject)
      : module_(subject.module), position_(&subject.entry - subject.module.functions.data()) {}

  const ir::Function& function() const { return module_.functions[position_]; }
  Subject subject() const { return {module_, function()}; }
  /// Throws Unsupported if the function calls itself, since that call would keep the old signature.
  void Replace(ir::Function function);

  /// What it takes, under the names by which the options know them.
  struct Inputs {
    std::vector<ir::Param> params;
    std::vector<Symbol> symbols;
    std::vector<Slot> slots;
  };
  /// Throws InputError if a size or an assumption does not fit.
  Inputs InputsUnder(Options options) const;

 private:
  ir::Module module_;
  ptrdiff_t position_;
};

struct Adaptation {
  Draft before;
  Draft after;
  /// For the drafts as they now are.
  Options options;
  /// Sizes that have become literals, and are no longer among the options.
  std::vector<InputValue> literals = {};
  /// From each assumption that mentioned one of those to what the user typed.
  std::map<std::string, std::string> spellings = {};
  /// What a pass rests on, whatever the method: "n = 45", and sentences.
  std::vector<std::string> fixed = {};
  std::vector<std::string> assumptions = {};
  /// Those of the assumptions that the drafts make true themselves, so that a witness's input need not show them.
  std::vector<std::string> preconditions = {};
  /// Whether `after` assumes something of a remapped buffer that the drafts cannot make true.
  bool has_unmet_precondition = false;
};

/// An assumption over the symbols. Null if it names anything else.
ir::Expr ReadAssumption(const std::string& text, const std::vector<Symbol>& symbols);
/// As the user would type it.
std::string Spell(const ir::Expr& expr, const std::vector<Symbol>& symbols);

}  // namespace tircheck::verifier
