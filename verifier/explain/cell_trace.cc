#include "verifier/explain/cell_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "ir/error.h"

namespace tircheck::verifier {
namespace {

using interpreter::Stored;

constexpr size_t kListedStores = 200;

std::pair<std::string, std::vector<int64_t>> ParseCell(std::string text) {
  const InputError error(fmt::format("--trace: expected a cell such as 'Z[0]' or 'C[2, 3]', found '{}'", text));
  std::erase(text, ' ');
  const size_t open = text.find('[');
  if (open == 0 || open == std::string::npos || !text.ends_with(']')) throw InputError(error);
  const std::string list = text.substr(open + 1, text.size() - open - 2);
  std::vector<int64_t> indices;
  for (const auto part : std::views::split(list == "()" ? std::string_view() : list, ',')) {
    int32_t index = 0;
    const auto [end, failure] = std::from_chars(part.data(), part.data() + part.size(), index);
    if (failure != std::errc() || end != part.data() + part.size() || index < 0) throw InputError(error);
    indices.push_back(index);
  }
  return {text.substr(0, open), indices};
}

/// Empty if an index is past its axis, as far as strides tell.
std::optional<int64_t> OffsetOf(const std::vector<int64_t>& indices, const std::vector<int64_t>& strides) {
  __int128 offset = 0;
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const __int128 part = __int128{indices[axis]} * strides[axis];
    if (axis > 0 && strides[axis - 1] > strides[axis] && part >= strides[axis - 1]) return std::nullopt;
    offset += part;
  }
  return offset == static_cast<int64_t>(offset) ? std::optional<int64_t>(offset) : std::nullopt;
}

}  // namespace

void CellTracer::RequireCell(const std::string& cell) { ParseCell(cell); }

CellTracer::CellTracer(const std::string& cell, const InputSpace& space, const interpreter::Inputs& inputs) {
  std::tie(name_, indices_) = ParseCell(cell);
  trace_.cell = cell;
  std::array filters{ToInternal(0), ToInternal(1)};
  for (const Slot& slot : space.slots()) {
    parameters_.push_back(slot.name);
    if (slot.name != name_) continue;
    const interpreter::Argument& argument = inputs.arguments[slot.position];
    const bool is_bare = !slot.param.buffer;
    if (is_bare ? indices_.size() != 1 : !std::ranges::equal(indices_, argument.shape, std::less())) {
      trace_.obstacle =
          is_bare ? name_ + " is a pointer, which takes one index"
                  : fmt::format("{} has the shape ({}) on this input", name_, fmt::join(argument.shape, ", "));
      continue;
    }
    int64_t position = 0;
    for (size_t axis = 0; axis < indices_.size(); ++axis)
      position = (is_bare ? 0 : position * argument.shape[axis]) + indices_[axis];
    filters.fill(
        History::ToParameter(argument.storage, is_bare ? argument.first_cell + position : argument.CellOf(position)));
  }
  for (History::Filter& filter : filters) histories_.emplace_back(std::move(filter), kListedStores);
}

History::Filter CellTracer::ToInternal(int side) {
  return {[this, side](const Stored& stored, int64_t /*time*/) {
            if (stored.storage >= 0 || stored.allocation.name != name_) return false;
            const std::vector<int64_t> strides = stored.strides();
            // A flattened buffer has the cell where `before` had it.
            if (strides.size() == indices_.size() && !cells_[side]) cells_[side] = OffsetOf(indices_, strides);
            if (side == 0) first_bytes_ = stored.allocation.bytes();
            if (strides.size() == 1 && !cells_[side] && stored.allocation.bytes() == first_bytes_)
              cells_[side] = cells_[0];
            if (indices_.size() == 1 && !cells_[side]) cells_[side] = indices_[0];
            return cells_[side].has_value();
          },
          [this, side](const Stored& stored, int64_t byte, int64_t /*time*/) {
            return byte % stored.allocation.bytes() / stored.type.element_bytes() == *cells_[side];
          }};
}

CellTrace CellTracer::Finish(const std::vector<const Subject*>& sides) const {
  std::set<std::string> names(parameters_.begin(), parameters_.end());
  for (const History& history : histories_) names.insert_range(history.buffers);
  CellTrace trace = trace_;
  if (!names.contains(name_))
    trace.obstacle =
        fmt::format("nothing is stored to a buffer named {}; the buffers are {}", name_, fmt::join(names, ", "));
  for (size_t side = 0; trace.obstacle.empty() && side < sides.size(); ++side) {
    if (!cells_[side] && histories_[side].buffers.contains(name_) && !std::ranges::contains(parameters_, name_)) {
      trace.obstacle = fmt::format("in {}, {} has no such cell", sides[side]->module.source, name_);
      break;
    }
    CellTrace::Side& listed = trace.sides.emplace_back(histories_[side].count);
    for (const History::Write& write : histories_[side].writes)
      listed.stores.push_back(sides[side]->SceneOf(write.moment, "stores " + write.value));
  }
  return trace;
}

CellTrace TraceCell(PairRunner& runner, const interpreter::Inputs& inputs, const std::string& cell) {
  CellTracer tracer(cell, runner.space, inputs);
  const auto outcomes = runner.TryToListen(inputs, tracer.listener(0), tracer.listener(1));
  if (!outcomes) return {.cell = cell, .obstacle = outcomes.error()};
  const bool has_after = !outcomes->after.storages.empty() && !runner.has_rival();
  return has_after ? tracer.Finish({&runner.before, &runner.after}) : tracer.Finish({&runner.before});
}

}  // namespace tircheck::verifier
