#include "python/arguments.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/error.h"
#include "ir/text.h"
#include "verifier/concrete/input_space.h"

namespace tircheck::python {
namespace {

std::vector<std::string> ParameterNames(const verifier::Subject& subject) {
  const Options none;
  const verifier::InputSpace space(subject, verifier::SurveyOf(subject), none);
  std::vector<std::string> names;
  for (const ir::Param& param : space.params()) {
    const auto slot = std::ranges::find(space.slots(), names.size(), &verifier::Slot::position);
    const std::optional<size_t> symbol = param.var ? space.Find(*param.var) : std::nullopt;
    names.push_back(slot != space.slots().end() ? slot->name : symbol ? space.symbols()[*symbol].name : param.name());
  }
  return names;
}

}  // namespace

Execution Call(const ir::Module& module, const RunRequest& request, std::vector<interpreter::Array>& arguments,
               Options options) {
  const verifier::Subject subject(module, verifier::ChooseFunction(module, request.function, "function="));
  if (subject.defect) return Execute(module, request, options);
  const std::vector<std::string> names = ParameterNames(subject);
  if (names.size() != arguments.size()) {
    throw InputError(fmt::format("{} takes {} ({}), not {}", subject.entry.name, Count(std::ssize(names), "argument"),
                                 Join(names), arguments.size()));
  }
  for (size_t i = 0; i < names.size(); ++i) arguments[i].name = names[i];
  options.inputs = arguments;
  options.inputs_file = subject.entry.name;
  Execution execution = Execute(module, request, options);
  for (const interpreter::Array& result : execution.arrays)
    std::ranges::find(arguments, result.name, &interpreter::Array::name)->bytes = result.bytes;
  return execution;
}

}  // namespace tircheck::python
