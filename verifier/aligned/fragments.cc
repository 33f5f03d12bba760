// A wmma call as the cells that it reads and writes, so that its buffers may be laid out anew.
#include <fmt/core.h>

#include "verifier/aligned/side.h"

namespace tircheck::verifier::aligned {
namespace {

using ir::Builtin;

constexpr const char* kUnknownFragment = "the layout of a matrix fragment is not known";
constexpr int kRowAlignment = 16;

bool IsOperand(const Memory& fragment) { return fragment.buffer->scope.starts_with("wmma.matrix_"); }

/// Its rows and columns, as it is held.
std::pair<int, int> TileOf(const Memory& fragment) {
  const auto [m, n, k] = *fragment.fragment_shape;
  const std::string& scope = fragment.buffer->scope;
  const std::pair tile = scope == "wmma.matrix_a"   ? std::pair(m, k)
                         : scope == "wmma.matrix_b" ? std::pair(k, n)
                                                    : std::pair(m, n);
  return IsOperand(fragment) && fragment.fragment_layout == "col_major" ? std::pair(tile.second, tile.first) : tile;
}

}  // namespace

bool Side::HasTiledFragment(const ir::Expr& expr) {
  const Builtin builtin = expr->As<ir::CallNode>()->builtin;
  if (builtin < Builtin::kFillFragment || builtin > Builtin::kMmaSync ||
      expr->operands[0]->kind != ir::ExprKind::kBufferData)
    return false;
  const Memory* fragment = Evaluate(expr->operands[0]).memory;
  return fragment && fragment->buffer && fragment->buffer->shape.size() > 1;
}

Memory& Side::FragmentAt(const ir::Expr& pointer) {
  const Value value = Evaluate(pointer);
  Memory* fragment = value.memory;
  if (!fragment || fragment->space != ir::Space::kFragment || value.number != 0 || !fragment->buffer->dtype.is_scalar())
    ledger_.Fail(kUnknownFragment);
  return *fragment;
}

void Side::AddFragment(Effect& effect, Memory& fragment, const ir::Expr& number) {
  if (!fragment.fragment_shape || (IsOperand(fragment) && fragment.fragment_layout.empty()))
    ledger_.Fail(kUnknownFragment);
  const ir::BufferNode& buffer = *fragment.buffer;
  const auto [rows, columns] = TileOf(fragment);
  const int64_t width = ir::FragmentRowLength(buffer, rows, columns);
  const auto [down, across] = terms_.Divide(Index(number), width / columns);
  const auto [row, column] = terms_.Divide(common_.Lane(rows * columns), columns);
  const Polynomial cell = (down * rows + row) * width + across * columns + column;
  effect.places.push_back({&fragment, cell * buffer.dtype.element_bytes(), StoredAs(buffer.dtype)});
  effect.name += fmt::format(" {} {} {} {}x{}", buffer.scope, ToString(buffer.dtype),
                             IsOperand(fragment) ? fragment.fragment_layout : "", rows, columns);
}

Effect Side::EvaluateFragmentOp(const ir::Expr& expr) {
  const ir::CallNode& call = *expr->As<ir::CallNode>();
  const std::vector<ir::Expr>& in = call.operands;
  Effect effect{fmt::format("cells of {}", ir::InfoOf(call.builtin).name)};
  if (call.builtin < Builtin::kFillFragment || call.builtin > Builtin::kMmaSync || !context().axes) return effect;
  Memory& fragment = FragmentAt(in[0]);
  if (call.builtin == Builtin::kMmaSync) {
    if (!fragment.fragment_shape) fragment.fragment_shape = FragmentAt(in[2]).fragment_shape;
    for (size_t i = 0; i < in.size(); i += 2) AddFragment(effect, FragmentAt(in[i]), in[i + 1]);
    return effect;
  }
  std::array<int, 3> shape{};
  for (size_t i = 0; i < shape.size(); ++i) {
    const int64_t side = *ir::AsInt(in[i + 1]);
    shape[i] = side >= 8 && side <= 128 ? static_cast<int>(side) : throw NoProof{kUnknownFragment};
  }
  if (std::exchange(fragment.fragment_shape, shape).value_or(shape) != shape) ledger_.Fail(kUnknownFragment);
  if (call.builtin == Builtin::kFillFragment) {
    AddFragment(effect, fragment, in[4]);
    effect.arguments.push_back({in[5]->type, Evaluate(in[5])});
    return effect;
  }
  const std::string& layout = in[7]->As<ir::StringImmNode>()->value;
  if (IsOperand(fragment) && fragment.fragment_layout.empty()) fragment.fragment_layout = layout;
  AddFragment(effect, fragment, in[4]);
  const bool is_transposed = !IsOperand(fragment) && layout == "col_major";
  const auto [rows, columns] = TileOf(fragment);
  const auto [row, column] = terms_.Divide(common_.Lane(rows * columns), columns);
  const ir::Type type = fragment.buffer->dtype;
  const Value start = Evaluate(in[5]);
  const Polynomial stride = Index(in[6]) * type.element_bytes();
  if (!start.memory || start.memory->kind > Memory::Kind::kScratch || !start.memory->is_alive)
    ledger_.Fail("an access has no memory");
  effect.places.push_back(
      {start.memory,
       start.number + (is_transposed ? column : row) * stride + (is_transposed ? row : column) * type.element_bytes(),
       StoredAs(type)});
  const int line_bytes = (is_transposed ? rows : columns) * type.element_bytes();
  for (const Polynomial& byte : {start.number, start.number + stride})
    Note(Requirement::Kind::kAligned,
         terms_.Equal(terms_.Divide(byte, std::min(kRowAlignment, line_bytes & -line_bytes)).remainder, 0));
  return effect;
}

}  // namespace tircheck::verifier::aligned
