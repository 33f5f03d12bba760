#include "interpreter/punning.h"

#include <set>

namespace tircheck::interpreter {

Punning::Piece Punning::PieceAt(int64_t byte) {
  if (const auto it = stored_.find(byte); it != stored_.end()) return it->second;
  const int size = allocation_.type().element_bytes();
  return {allocation_.Get(byte / size), allocation_.type(), static_cast<int>(byte % size)};
}

Cell Punning::Load(Domain& domain, int64_t byte, ir::Type type) {
  using enum ir::ExprKind;
  const int size = type.element_bytes();
  std::array<Piece, sizeof(Word)> pieces{};
  bool is_whole = true;
  for (int i = 0; i < size; ++i) {
    pieces[i] = PieceAt(byte + i);
    is_whole = is_whole && pieces[i] == Piece{pieces[0].value, type, i};
  }
  if (is_whole) return pieces[0].value;
  constexpr ir::Type kWide = ir::Type::UInt(64);
  const auto apply = [&](ir::ExprKind kind, Word constant) {
    constant_.Assign({constant}, domain.planes());
    domain.Apply(Operation::Binary(kind, kWide), part_, &constant_, nullptr);
  };
  whole_.Assign({0}, domain.planes());
  for (int i = 0; i < size; ++i) {
    part_.Assign(pieces[i].value, domain.planes());
    domain.Apply(Operation::Reinterpret(kWide, pieces[i].type), part_, nullptr, nullptr);
    apply(kRShift, Word{8} * pieces[i].position);
    apply(kBitwiseAnd, 0xff);
    apply(kLShift, Word{8} * i);
    domain.Apply(Operation::Binary(kBitwiseOr, kWide), whole_, &part_, nullptr);
  }
  domain.Apply(Operation::Reinterpret(type, kWide), whole_, nullptr, nullptr);
  return whole_.Get(0);
}

void Punning::Store(int64_t byte, ir::Type type, const Cell& value) {
  for (int i = 0; i < type.element_bytes(); ++i) stored_[byte + i] = {value, type, i};
  allocation_.was_written = true;
}

void Punning::Flush(Domain& domain) {
  const int size = allocation_.type().element_bytes();
  std::set<int64_t> cells;
  for (const auto& [byte, piece] : stored_) cells.insert(byte / size);
  for (const int64_t cell : cells) allocation_.Set(cell, Load(domain, cell * size, allocation_.type()));
}

}  // namespace tircheck::interpreter
