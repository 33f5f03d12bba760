#include "verifier/remap/remapping.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "interpreter/inputs.h"
#include "interpreter/operation.h"
#include "ir/error.h"
#include "ir/print.h"
#include "ir/script/formulas.h"
#include "ir/text.h"

namespace tircheck::verifier {
namespace {

using enum ir::ExprKind;

constexpr size_t kMostAxes = 32;

std::string Show(const Numbers& numbers) {
  return "[" + Join(numbers, ", ", [](int64_t number) { return std::to_string(number); }) + "]";
}

ir::Expr WithBareLiterals(const ir::Expr& expr) {
  if (const auto value = ir::AsInt(expr); value && expr->type.is_signed()) return ir::IntImm(ir::Type::Int(32), *value);
  std::vector<ir::Expr> operands;
  for (const ir::Expr& operand : expr->operands) operands.push_back(WithBareLiterals(operand));
  return operands.empty() ? expr : ir::WithOperands(expr, std::move(operands));
}

/// Works out the parts that have no variable, such as those that `--size` fixed.
ir::Expr Fold(const ir::Expr& expr) {
  if (expr->operands.empty()) return expr;
  const auto value = interpreter::EvaluateScalar(expr, [](const ir::VarNode&) { return std::nullopt; });
  if (value) return ir::IntImm(expr->type, *value);
  std::vector<ir::Expr> operands;
  for (const ir::Expr& operand : expr->operands) operands.push_back(Fold(operand));
  return ir::WithOperands(expr, std::move(operands));
}

}  // namespace

Numbers ElementAt(int64_t position, const Numbers& extents) {
  Numbers element(extents.size());
  for (size_t axis = extents.size(); axis-- > 0; position /= extents[axis]) element[axis] = position % extents[axis];
  return element;
}

std::string ShowFormula(const ir::Expr& expr) { return ir::ToString(WithBareLiterals(expr)); }

/// The map under one set of sizes.
class Remapping::Evaluation {
 public:
  Evaluation(const Remapping& remapping, const Numbers& sizes) : remapping_(remapping), sizes_(sizes) {}

  std::optional<int64_t> Value(const ir::Expr& expr) const {
    return interpreter::EvaluateScalar(expr, [this](const ir::VarNode& var) {
      const auto position = [&](const std::vector<ir::Var>& vars) {
        return std::ranges::find(vars, &var, &ir::Var::get) - vars.begin();
      };
      const auto index = indices_ ? position(*indices_) : 0;
      return indices_ && index < std::ssize(*indices_) ? (*point_)[index] : sizes_[position(remapping_.symbols)];
    });
  }

  /// What is wrong with one element by itself. Leaves where it goes in `image`.
  std::optional<RemapWitness> Try(const Numbers& element, Numbers& image) {
    if (const ir::Expr fault = Apply(remapping_.map, element, image)) return Undefined(fault, element, "the map");
    const auto refute = [&](std::string_view kind, const std::string& ending) {
      return Witness(kind, fmt::format("{} goes to {}, {}", Show(element), Show(image), ending), {element}, image);
    };
    if (std::ranges::any_of(image, [](int64_t index) { return index < 0; }))
      return refute(NameOf(FaultKind::kOutOfBounds), "which has a negative index");
    if (remapping_.to) {
      if (const ir::Expr fault = Apply({{}, *remapping_.to}, {}, scratch_))
        return Undefined(fault, element, "the new shape");
      if (!std::ranges::equal(image, scratch_, std::less()))
        return refute(NameOf(FaultKind::kOutOfBounds), "outside the shape " + Show(scratch_));
    }
    if (remapping_.inverse) {
      if (const ir::Expr fault = Apply(*remapping_.inverse, image, scratch_))
        return refute("inverse", "where the inverse is undefined");
      if (scratch_ != element) return refute("inverse", "which the inverse takes to " + Show(scratch_));
    }
    return std::nullopt;
  }

  RemapWitness Collision(const Numbers& first, const Numbers& second, const Numbers& image) const {
    return Witness("collision", fmt::format("{} and {} both go to {}", Show(first), Show(second), Show(image)),
                   {first, second}, image);
  }

  /// Returns the result that is undefined, if one is.
  ir::Expr Apply(const ir::IndexMap& map, const Numbers& point, Numbers& results) {
    indices_ = map.indices.empty() ? nullptr : &map.indices;
    point_ = &point;
    results.clear();
    for (const ir::Expr& result : map.results) {
      const auto value = Value(result);
      if (!value) return result;
      results.push_back(*value);
    }
    return nullptr;
  }

 private:
  RemapWitness Witness(std::string_view kind, std::string story, std::vector<Numbers> elements,
                       std::optional<Numbers> image) const {
    RemapWitness witness{std::string(kind), std::move(story), {}, std::move(elements), std::move(image)};
    for (size_t i = 0; i < sizes_.size(); ++i) witness.sizes.emplace_back(remapping_.symbols[i]->name, sizes_[i]);
    witness.sizes.insert(witness.sizes.end(), remapping_.fixed_.begin(), remapping_.fixed_.end());
    return witness;
  }

  RemapWitness Undefined(const ir::Expr& expr, const Numbers& element, std::string_view what) const {
    const std::vector<ir::Expr>& in = expr->operands;
    for (size_t i = 0; i < in.size(); ++i) {
      const bool is_unused = in.size() == 3 && i > 0 && (Value(in[0]) != 0) != (i == 1);
      if (!is_unused && !Value(in[i])) return Undefined(in[i], element, what);
    }
    const bool divides = expr->kind >= kDiv && expr->kind <= kFloorMod && Value(in[1]) == 0;
    const bool shifts = expr->kind == kLShift || expr->kind == kRShift;
    const auto [kind, verb] = divides  ? std::pair(FaultKind::kDivisionByZero, "divides by zero")
                              : shifts ? std::pair(FaultKind::kShift, "shifts out of range")
                                       : std::pair(FaultKind::kOverflow, "overflows");
    return Witness(NameOf(kind), fmt::format("at {}, {} {} in {}", Show(element), what, verb, ShowFormula(expr)),
                   {element}, std::nullopt);
  }

  const Remapping& remapping_;
  const Numbers& sizes_;
  const std::vector<ir::Var>* indices_ = nullptr;
  const Numbers* point_ = nullptr;
  Numbers scratch_;
};

Remapping::Remapping(const RemapRequest& request, const Options& options) : fixed_(options.sizes) {
  ir::script::FormulaReader reader(options.sizes);
  shape = reader.ReadShape(request.shape, "--shape");
  extent_symbols = reader.symbols().size();
  map = reader.ReadMap(request.map, "--map");
  const auto expect = [](size_t found, size_t wanted, std::string_view noun, std::string_view origin,
                         std::string_view cause) {
    if (found != wanted)
      throw InputError(
          fmt::format("{}: it has {}, but {} {}", origin, Count(static_cast<int64_t>(found), noun), cause, wanted));
  };
  expect(map.indices.size(), shape.size(), "parameter", "--map", "the rank of the shape is");
  if (request.to) {
    to = reader.ReadShape(*request.to, "--to");
    expect(to->size(), map.results.size(), "extent", "--to", "the map gives");
  }
  if (request.inverse) {
    inverse = reader.ReadMap(*request.inverse, "--inverse");
    expect(inverse->indices.size(), map.results.size(), "parameter", "--inverse", "the map gives");
    expect(inverse->results.size(), shape.size(), "result", "--inverse", "the rank of the shape is");
  }
  symbols = reader.symbols();
  for (const auto& [name, value] : options.sizes) {
    if (!reader.HasMet(name)) throw InputError(fmt::format("--size: no formula has a symbol named {}", name));
  }
  for (const std::string& text : options.assumptions) assumptions.push_back(reader.ReadCondition(text, "--assume"));
  if (reader.symbols().size() > symbols.size())
    throw InputError(fmt::format("--assume: no formula has a symbol named {}", reader.symbols().back()->name));
  for (auto* formulas : {&shape, &map.results, &assumptions, to ? &*to : &shape, inverse ? &inverse->results : &shape})
    std::ranges::transform(*formulas, formulas->begin(), Fold);
  if (std::max({shape.size(), map.results.size(), symbols.size()}) > kMostAxes)
    throw InputError(fmt::format("--map: it has more than the limit of {} axes or symbols", kMostAxes));
}

std::optional<Numbers> Remapping::ShapeAt(const Numbers& sizes) const {
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] > kLargest || sizes[i] < (i < extent_symbols ? 1 : -kLargest)) return std::nullopt;
  }
  Evaluation evaluation(*this, sizes);
  Numbers extents;
  const bool is_allowed =
      std::ranges::all_of(assumptions, [&](const ir::Expr& fact) { return evaluation.Value(fact) == 1; }) &&
      !evaluation.Apply({{}, shape}, {}, extents) &&
      std::ranges::all_of(extents, [](int64_t extent) { return extent >= 1; }) &&
      (extent_symbols == 0 || interpreter::Span(extents, {}, 0) <= kLargest);
  return is_allowed ? std::optional(extents) : std::nullopt;
}

Remapping::Sweep Remapping::TryElements(const Numbers& sizes, int64_t most,
                                        std::chrono::steady_clock::time_point deadline) const {
  const Numbers extents = *ShapeAt(sizes);
  const int64_t total = interpreter::Span(extents, {}, 0);
  Evaluation evaluation(*this, sizes);
  Sweep sweep{.highest = Numbers(map.results.size())};
  // From a hash of each image to the positions that have it.
  std::unordered_multimap<uint64_t, int64_t> seen;
  Numbers image;
  Numbers other_image;
  for (int64_t& position = sweep.elements; position < std::min(total, most); ++position) {
    if (position % 1024 == 1023 && std::chrono::steady_clock::now() > deadline) return sweep;
    const Numbers element = ElementAt(position, extents);
    uint64_t hash = 0;
    std::optional<RemapWitness> fault = evaluation.Try(element, image);
    if (fault && !fault->image) return {std::move(fault)};
    for (size_t axis = 0; axis < image.size(); ++axis) {
      hash = interpreter::Mix(hash, image[axis], axis);
      sweep.highest[axis] = std::max(sweep.highest[axis], image[axis]);
    }
    // A collision is the cause of an inverse's failure, so it is told first.
    for (auto [rival, end] = seen.equal_range(hash); rival != end; ++rival) {
      const Numbers other = ElementAt(rival->second, extents);
      evaluation.Apply(map, other, other_image);
      if (other_image == image) return {evaluation.Collision(other, element, image)};
    }
    if (fault) return {std::move(fault)};
    seen.emplace(hash, position);
  }
  sweep.is_whole = sweep.elements == total;
  return sweep;
}

std::optional<Numbers> Remapping::Image(const Numbers& sizes, const ir::IndexMap& formulas,
                                        const Numbers& element) const {
  Numbers image;
  return Evaluation(*this, sizes).Apply(formulas, element, image) ? std::nullopt : std::optional(image);
}

std::optional<RemapWitness> Remapping::Replay(const Numbers& sizes, const Numbers& first, const Numbers& second) const {
  const std::optional<Numbers> extents = ShapeAt(sizes);
  const auto is_inside = [&](const Numbers& element) {
    return std::ranges::equal(element, *extents, [](int64_t i, int64_t extent) { return i >= 0 && i < extent; });
  };
  if (!extents || !is_inside(first) || !is_inside(second)) return std::nullopt;
  Evaluation evaluation(*this, sizes);
  Numbers image;
  Numbers other_image;
  if (auto fault = evaluation.Try(first, image)) return fault;
  if (first == second || evaluation.Apply(map, second, other_image) || image != other_image) return std::nullopt;
  return evaluation.Collision(std::min(first, second), std::max(first, second), image);
}

}  // namespace tircheck::verifier
