#include "interpreter/punning.h"

#include <cstring>
#include <set>

#include "interpreter/fault.h"

namespace tircheck::interpreter {
namespace {

Index CellsOf(const Index& bytes, ir::Type type) {
  static const Operation kDivide = Operation::Binary(ir::ExprKind::kFloorDiv, ir::Type::Int(64));
  Index cells;
  ApplyToLanes(kDivide, bytes, {type.element_bytes()}, cells);
  return cells;
}

}  // namespace

Punning::Punning(Allocation& allocation) : layers_{{allocation.type(), 0, &allocation}} {}

uint8_t Punning::LayerFor(int64_t byte, ir::Type type) {
  const auto phase = static_cast<int>(byte & (type.element_bytes() - 1));
  for (size_t i = 0; i < layers_.size(); ++i) {
    if (layers_[i].type == type && layers_[i].phase == phase) return static_cast<uint8_t>(i);
  }
  if (layers_.size() > UINT8_MAX) throw LimitReached("it views one buffer in more ways than the limit of 256");
  const Allocation& first = *layers_[0].cells;
  owned_.push_back(std::make_unique<Allocation>(Allocation::Kind::kBuffer, first.name, type,
                                                first.total_cells() * first.type().element_bytes(), 1, first.planes()));
  layers_.push_back({type, phase, owned_.back().get()});
  return static_cast<uint8_t>(layers_.size() - 1);
}

Cell Punning::Load(Domain& domain, int64_t byte, ir::Type type) {
  const uint8_t layer = LayerFor(byte, type);
  for (int i = 0; i < type.element_bytes(); ++i) {
    if (holders_[byte + i] != layer) return Assemble(domain, byte, type);
  }
  return layers_[layer].cells->Get(byte >> layers_[layer].shift());
}

Cell Punning::Assemble(Domain& domain, int64_t byte, ir::Type type) {
  using enum ir::ExprKind;
  constexpr ir::Type kWide = ir::Type::UInt(64);
  const auto apply = [&](ir::ExprKind kind, Word constant) {
    constant_.Assign({constant}, domain.planes());
    domain.Apply(Operation::Binary(kind, kWide), part_, &constant_, nullptr);
  };
  whole_.Assign({0}, domain.planes());
  for (int i = 0; i < type.element_bytes(); ++i) {
    const Layer& layer = layers_[holders_[byte + i]];
    const int64_t position = byte + i - layer.phase;
    part_.Assign(layer.cells->Get(position >> layer.shift()), domain.planes());
    if (part_.plane()[0] == kUninitialized) return part_.Get(0);
    domain.Apply(Operation::Reinterpret(kWide, layer.type), part_, nullptr, nullptr);
    apply(kRShift, 8 * (position & (layer.type.element_bytes() - 1)));
    apply(kBitwiseAnd, 0xff);
    apply(kLShift, Word{8} * i);
    domain.Apply(Operation::Binary(kBitwiseOr, kWide), whole_, &part_, nullptr);
  }
  domain.Apply(Operation::Reinterpret(type, kWide), whole_, nullptr, nullptr);
  return whole_.Get(0);
}

bool Punning::Store(int64_t byte, ir::Type type, const Cell& value) {
  const uint8_t number = LayerFor(byte, type);
  const Layer& layer = layers_[number];
  bool changes = layer.cells->Get(byte >> layer.shift())[0] != value[0];
  for (int i = 0; i < type.element_bytes(); ++i) changes |= std::exchange(holders_[byte + i], number) != number;
  layer.cells->Set(byte >> layer.shift(), value);
  layers_[0].cells->was_written = true;
  return changes;
}

template <typename Visit>
void Punning::ForEachHolder(const Index& bytes, int lanes, uint8_t layer, Visit visit) {
  lanes_.resize(lanes);
  bytes.CopyTo(lanes_.data(), lanes);
  const auto walk = [&]<typename Group>(Group /*type*/) {
    const auto whole = static_cast<Group>(layer * 0x0101'0101'0101'0101U);
    Paged<uint8_t>::Cursor holders(holders_);
    for (int lane = 0; lane < lanes; ++lane) {
      uint8_t* first = &holders[lanes_[lane]];
      Group group = 0;
      std::memcpy(&group, first, sizeof(group));
      if (group != whole && visit(lane)) std::memcpy(first, &whole, sizeof(whole));
    }
  };
  const int shift = layers_[layer].shift();
  shift == 0 ? walk(uint8_t{}) : shift == 1 ? walk(uint16_t{}) : shift == 2 ? walk(uint32_t{}) : walk(uint64_t{});
}

void Punning::Load(Domain& domain, const Index& bytes, ir::Type type, Data& values) {
  const uint8_t layer = LayerFor(0, type);
  layers_[layer].cells->Load(CellsOf(bytes, type), values);
  ForEachHolder(bytes, values.size(), layer, [&](int lane) {
    values.Set(lane, Assemble(domain, lanes_[lane], type));
    return false;
  });
}

void Punning::Store(const Index& bytes, const Index& mask, ir::Type type, Data& values, std::vector<uint8_t>& changes) {
  const uint8_t layer = LayerFor(0, type);
  layers_[layer].cells->Store(CellsOf(bytes, type), mask, values, changes);
  layers_[0].cells->was_written = true;
  ForEachHolder(bytes, values.size(), layer, [&](int lane) {
    changes[lane] = 1;
    return mask.At(lane, values.size()) != 0;
  });
}

void Punning::Flush(Domain& domain) {
  const Layer own = layers_[0];
  std::set<int64_t> cells;
  holders_.ForEach([&](int64_t byte, uint8_t holder) {
    if (holder != 0) cells.insert(byte >> own.shift());
  });
  for (const int64_t cell : cells) own.cells->Set(cell, Assemble(domain, cell << own.shift(), own.type));
}

}  // namespace tircheck::interpreter
