#include "verifier/concrete/signature_match.h"

#include <fmt/core.h>

#include <unordered_map>

#include "interpreter/operation.h"
#include "ir/error.h"
#include "ir/text.h"

namespace tircheck::verifier {
namespace {

using interpreter::Word;

[[noreturn]] void Changed(const std::string& how) { throw Unsupported("a change of signature: " + how); }

bool IsStoredAs(ir::Type type, ir::Type storage) {
  const bool is_legalized = type.is_float() && type.code != ir::TypeCode::kFloat && storage.code == ir::TypeCode::kUInt;
  const bool is_byte = type.is_bool() && storage.is_signed();
  return type == storage || ((is_legalized || is_byte) && type.bits == storage.bits && type.lanes == storage.lanes);
}

std::string Describe(const ir::Param& param) {
  if (param.buffer)
    return fmt::format("a {} buffer of rank {}", ToString(param.buffer->dtype), param.buffer->shape.size());
  return param.var->type.is_handle() ? "a pointer" : "a scalar " + ToString(param.var->type);
}

/// In the order of LayoutOf.
std::vector<Word> LayoutValues(const interpreter::Argument& tensor, bool with_strides) {
  std::vector<Word> values = tensor.shape;
  if (with_strides) {
    const std::vector<int64_t> strides = tensor.Strides();
    values.insert(values.end(), strides.begin(), strides.end());
  }
  values.push_back(tensor.elem_offset);
  return values;
}

}  // namespace

void RequireSameKinds(const std::vector<ir::Param>& before, const std::vector<ir::Param>& after) {
  if (before.size() != after.size())
    Changed(fmt::format("{} became {}", Count(std::ssize(before), "parameter"), after.size()));
  for (size_t i = 0; i < before.size(); ++i) {
    const ir::Param& a = before[i];
    const ir::Param& b = after[i];
    const bool same = a.buffer ? b.buffer && IsStoredAs(a.buffer->dtype, b.buffer->dtype) &&
                                     a.buffer->shape.size() == b.buffer->shape.size()
                               : b.var && a.var->type == b.var->type;
    if (!same) Changed(fmt::format("{} was {} and is {}", a.name(), Describe(a), Describe(b)));
  }
}

void RequireSameLayouts(const interpreter::Inputs& inputs, const std::vector<ir::Param>& after) {
  std::unordered_map<const ir::ExprNode*, Word> known;
  for (size_t i = 0; i < after.size(); ++i) {
    if (after[i].var) known.emplace(after[i].var.get(), inputs.arguments[i].value);
  }
  const auto lookup = [&](const ir::VarNode& var) -> std::optional<Word> {
    if (const auto it = known.find(&var); it != known.end()) return it->second;
    for (const auto& [name, value] : inputs.free_vars) {
      if (name == var.name) return value;
    }
    return std::nullopt;
  };
  for (const bool is_checking : {false, true}) {
    for (size_t i = 0; i < after.size(); ++i) {
      const ir::Buffer& buffer = after[i].buffer;
      if (!buffer) continue;
      const interpreter::Argument& tensor = inputs.arguments[i];
      const std::vector<ir::Expr> declared = ir::LayoutOf(*buffer);
      const std::vector<Word> actual = LayoutValues(tensor, !buffer->strides.empty());
      bool same = !buffer->strides.empty() || tensor.strides.empty() ||
                  tensor.strides == interpreter::Argument{.shape = tensor.shape}.Strides();
      for (size_t k = 0; k < declared.size(); ++k) {
        if (!is_checking && declared[k]->kind == ir::ExprKind::kVar) known.emplace(declared[k].get(), actual[k]);
        same = same && (!is_checking || interpreter::EvaluateScalar(declared[k], lookup) == actual[k]);
      }
      if (!same) Changed(fmt::format("the shape, strides or offset of {} differ", buffer->name));
    }
  }
}

}  // namespace tircheck::verifier
