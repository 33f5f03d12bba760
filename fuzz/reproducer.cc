#include "fuzz/reproducer.h"

#include <fmt/format.h>

#include <cmath>

#include "fuzz/targets/pass_orders.h"
#include "fuzz/traits.h"
#include "ir/print.h"
#include "ir/script/expr_printer.h"
#include "ir/text.h"
#include "ir/visitor.h"
#include "verifier/execute.h"
#include "verifier/explain/arrays.h"
#include "worker/python_command.h"

namespace tircheck::fuzz {
namespace {

using interpreter::Array;
using ir::script::Quote;

std::string Cell(const Array& array, int64_t position) {
  const interpreter::Word word = array.At(position, array.type);
  if (!array.type.is_float())
    return array.type.is_signed() ? std::to_string(word) : std::to_string(static_cast<uint64_t>(word));
  const double real = interpreter::ToReal(word);
  return std::isfinite(real) ? fmt::format("{:#}", real) : fmt::format("float(\"{}\")", real);
}

std::string Cells(const Array& array) {
  std::vector<std::string> cells;
  for (size_t i = 0; i < array.bytes->size() / array.type.element_bytes(); ++i)
    cells.push_back(Cell(array, static_cast<int64_t>(i)));
  return "[" + Join(cells) + "]";
}

/// The arguments of `show`, or None if they cannot be run on a CPU.
std::string Arguments(const ir::Module& program, const Verdict& verdict, FloatMode floats) {
  const ir::Function& function = program.functions[0];
  Options options{.allows_unused = true};
  const bool is_ill_formed = verdict.kind == FaultKind::kIllFormed;
  const std::optional<std::vector<Array>> input = InputOf(verdict);
  if (HasThreads(function.body, false) || (!input && !is_ill_formed)) return "None";
  // Any input will do for a program that is ill-formed.
  options.inputs = input.value_or(std::vector<Array>{});
  if (options.inputs.empty()) {
    ir::Module idle = program;
    idle.functions[0].body = ir::MakeSeq({});
    const Execution drawn = Execute(idle, {.wants_arrays = true}, options);
    Verdict holder{.witness = Witness{drawn.values}};
    options.inputs = InputOf(holder).value_or(options.inputs);
  }
  const Execution right = Execute(program, {.wants_arrays = true}, options);
  std::string text = "[\n";
  for (const ir::Param& param : function.params) {
    const auto given = std::ranges::find(options.inputs, param.name(), &Array::name);
    const auto result = std::ranges::find(right.arrays, param.name(), &Array::name);
    if (given == options.inputs.end() || (param.buffer && result == right.arrays.end())) return "None";
    if (param.var) {
      text += fmt::format("    {},\n", Cell(*given, 0));
      continue;
    }
    std::vector<int64_t> strides;
    for (const ir::Expr& stride : param.buffer->strides) {
      if (!ir::AsInt(stride)) return "None";
      strides.push_back(*ir::AsInt(stride));
    }
    const ir::Type type = given->type;
    const double tolerance = !type.is_float() || floats == FloatMode::kExact ? 0 : type.bits >= 32 ? 1e-5 : 1e-2;
    text += fmt::format(
        "    dict(name={}, dtype={}, shape=[{}], strides=[{}], tolerance={},\n         given={},\n         "
        "right={}),\n",
        Quote(param.name()), Quote(ToString(type)), fmt::join(given->shape, ", "), fmt::join(strides, ", "), tolerance,
        Cells(*given), Cells(*result));
  }
  return text + "]";
}

std::string Statements(const Case& given) {
  std::string text;
  for (size_t i = 0; i < given.steps.size(); ++i) {
    const std::string& step = given.steps[i];
    if (i + 1 == given.steps.size()) text += "before = mod.clone()\n";
    if (IsPrimitive(step)) {
      if (i == 0) text += "sch = s_tir.Schedule(mod)\n";
      text += step + "\nmod = sch.mod\n";
    } else if (step.find('(') == std::string::npos) {
      text += fmt::format("from {} import {} as found\n\n", step.substr(0, step.find(':')), PassOf(step));
      text +=
          "takes_module = isinstance(found, tvm.transform.Pass) or any(\n"
          "    p.default is p.empty and p.kind < 2 for p in inspect.signature(found).parameters.values()\n)\n"
          "mod = (found if takes_module else found())(mod)\n";
    } else {
      text += fmt::format("with context:\n    mod = {}(mod)\n",
                          step.find("), ") == std::string::npos ? step : "tvm.transform.Sequential([" + step + "])");
    }
  }
  return text;
}

}  // namespace

std::optional<std::vector<Array>> InputOf(const Verdict& verdict) {
  if (!verdict.witness || verdict.witness->inputs.empty()) return std::nullopt;
  std::vector<Array> arrays;
  for (const InputValue& input : verdict.witness->inputs) {
    if (!input.is_whole) return std::nullopt;
    arrays.push_back(verifier::MakeArray(input.name, input.type, input.shape.value_or(std::vector<int64_t>{}),
                                         [&](int64_t i) { return input.values[i]; }));
  }
  return arrays;
}

std::string WriteReproducer(const Outcome& reduced, const Verdict& verdict, const Setup& setup) {
  const Case& given = reduced.taken;
  std::string arguments = "None";
  try {
    arguments = Arguments(given.program, verdict, setup.floats);
  } catch (const std::runtime_error&) {
    arguments = "None";
  }
  const bool is_backend = given.steps.empty();
  const auto has = [&](const char* pass) { return std::ranges::contains(given.steps, pass, PassOf); };
  // What has been split into host and device cannot go through the pipeline again.
  const char* builds = is_backend || has("SplitHostDevice") || has("MakePackedAPI")
                           ? R"({"the program": Module})"
                           : R"({"before": before, "after": mod})";
  const std::string script = ir::PrintModule(given.program);
  return fmt::format(
      "{}\n\n# The case itself.\n\nimport inspect\nimport json\n\n"
      "from tvm import s_tir, tirx\nfrom tvm.script import ir as I\n"
      "from tvm.script import tirx as T\nfrom tvm.target import Target\n\n\n"
      "@I.ir_module(check_well_formed=False)\n{}\n\nARGUMENTS = {}\n\nsys.path.append(\".\")\n"
      "context = tvm.transform.PassContext(config=json.loads({}))\nmod = before = Module\n{}show(before, mod, {}, {}, "
      "ARGUMENTS, is_pass={})\n",
      worker::TextOf(worker::Script::kReproducer), script.substr(script.find("class Module:")), arguments,
      Quote(given.config), Statements(given), builds,
      Quote(is_backend ? setup.target.substr(setup.target.rfind(':') + 1) : "llvm"),
      is_backend || !IsPrimitive(given.steps.back()) ? "True" : "False");
}

}  // namespace tircheck::fuzz
