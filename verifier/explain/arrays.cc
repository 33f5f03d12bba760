#include "verifier/explain/arrays.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace tircheck::verifier {
namespace {

using interpreter::Allocation;
using interpreter::Argument;
using interpreter::Array;

constexpr int64_t kMostArrayCells = int64_t{1} << 24;
/// Of the parameters, and of each side's internal buffers.
constexpr int64_t kMostCellsInAll = int64_t{1} << 25;

/// The last value that each cell of each internal buffer was given, in any thread's copy and any of its lifetimes.
class Internals : public interpreter::StoreListener {
 public:
  void Restart() override {
    buffers_.clear();
    total_cells_ = 0;
  }

  void Hear(const interpreter::Stored& stored) override {
    const Allocation& allocation = stored.allocation;
    const int size = stored.type.element_bytes();
    const int64_t cells = allocation.bytes() / size;
    if (allocation.kind != Allocation::Kind::kBuffer && allocation.kind != Allocation::Kind::kWorkspace) return;
    auto buffer = buffers_.find({allocation.name, cells});
    if (buffer == buffers_.end()) {
      if (cells > kMostArrayCells || total_cells_ + cells > kMostCellsInAll) return;
      total_cells_ += cells;
      buffer = buffers_
                   .try_emplace({allocation.name, cells}, stored.type, ShapeOf(stored.strides(), cells),
                                std::vector<Word>(cells))
                   .first;
    }
    for (int64_t lane = 0; stored.type == buffer->second.type && lane < stored.lanes(); ++lane) {
      const int64_t cell = stored.ByteOf(lane) % allocation.bytes() / size;
      if (stored.Runs(lane) && cell < cells) buffer->second.words[cell] = stored.ValueOf(lane);
    }
  }

  void AddTo(std::vector<Array>& arrays) const {
    ir::Names names;
    for (const Array& array : arrays) names.Take(array.name);
    for (const auto& [key, buffer] : buffers_) {
      arrays.push_back(
          MakeArray(names.Take(key.first), buffer.type, buffer.shape, [&](int64_t i) { return buffer.words[i]; }));
    }
  }

 private:
  struct Held {
    ir::Type type;
    std::vector<int64_t> shape;
    std::vector<Word> words;
  };

  /// Flat, unless the strides are those of a row-major array.
  static std::vector<int64_t> ShapeOf(const std::vector<int64_t>& strides, int64_t cells) {
    std::vector<int64_t> shape;
    int64_t outer = cells;
    for (const int64_t stride : strides) {
      if (stride <= 0 || outer % stride != 0) return {cells};
      shape.push_back(std::exchange(outer, stride) / stride);
    }
    if (outer > 1) shape.push_back(outer);
    return shape;
  }

  std::map<std::pair<std::string, int64_t>, Held> buffers_;
  int64_t total_cells_ = 0;
};

}  // namespace

Array MakeArray(const std::string& name, ir::Type type, const std::vector<int64_t>& shape,
                const std::function<Word(int64_t)>& value) {
  const int64_t cells = interpreter::Span(shape, {}, 0);
  const int size = type.element_bytes();
  std::string bytes(cells * size, '\0');
  for (int64_t i = 0; i < cells; ++i) {
    const Word word = value(i);
    const uint64_t bits = interpreter::IsPoison(word) ? 0 : type.is_float() ? interpreter::ToBits(type, word) : word;
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return {name, type, shape, std::make_shared<const std::string>(std::move(bytes))};
}

ParameterCells::ParameterCells(const Argument& argument, Allocation& storage)
    : argument_(argument),
      storage_(storage),
      shape_(ArrayShape(argument)),
      start_(storage.origin() + argument.CellOf(0)) {
  if (storage.origin() == 0) return;
  const std::vector<int64_t> pages = storage.Pages();
  shape_ = {pages.empty() ? 0
                          : std::max<int64_t>(((pages.back() + 1) << Allocation::kPageShift) - storage.origin(), 0)};
}

Word ParameterCells::operator()(int64_t position) const {
  const int64_t lanes = argument_.type.lanes;
  return storage_.Get(argument_.strides.empty() ? start_ + position
                                                : argument_.CellOf(position / lanes) + position % lanes)[0];
}

Evidence GatherArrays(PairRunner& runner, const Trial& trial) {
  const InputSpace& space = runner.space;
  const interpreter::Inputs inputs = space.Build(trial);
  Evidence evidence;
  for (size_t i = 0; i < trial.symbols.size(); ++i) {
    const Symbol& symbol = space.symbols()[i];
    evidence.input.push_back(MakeArray(symbol.name, symbol.var->type, {}, [&](int64_t) { return trial.symbols[i]; }));
  }
  std::array<Internals, 2> internals;
  auto outcomes = runner.TryToListen(inputs, internals[0], internals[1]);
  int64_t room = kMostCellsInAll;
  // The interpreter does not know what generated code left.
  const int sides = !outcomes ? 0 : runner.has_rival() || outcomes->after.storages.empty() ? 1 : 2;
  for (const Slot& slot : space.slots()) {
    const Argument& argument = inputs.arguments[slot.position];
    Allocation start(inputs.storages[argument.storage], 1);
    const std::vector<int64_t> shape =
        ParameterCells(argument, outcomes ? *outcomes->before.storages[argument.storage] : start).shape();
    const int64_t cells = interpreter::Span(shape, {}, 0);
    if (cells > std::min(kMostArrayCells, room)) continue;
    room -= cells;
    evidence.input.push_back(MakeArray(slot.name, slot.type, shape, ParameterCells(argument, start)));
    for (int side = 0; side < sides; ++side) {
      Allocation& end = *(side == 0 ? outcomes->before : outcomes->after).storages[argument.storage];
      evidence.results[side].push_back(MakeArray(slot.name, slot.type, shape, ParameterCells(argument, end)));
    }
  }
  for (int side = 0; side < sides; ++side) internals[side].AddTo(evidence.results[side]);
  return evidence;
}

}  // namespace tircheck::verifier
