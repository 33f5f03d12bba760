#include "ir/script/buffers.h"

#include <fmt/core.h>

#include "ir/arithmetic.h"
#include "ir/error.h"

namespace tircheck::ir::script {
namespace {

Expr Size(const std::vector<Expr>& shape) {
  Expr size = IntImm(Type::Int(32), 1);
  for (const Expr& extent : shape) size = AsInt(extent) == -1 ? size : Product(size, extent);
  return size;
}

Expr Quotient(const Expr& a, const Expr& b) {
  const auto x = AsInt(a);
  const auto y = AsInt(b);
  return x && y > 0 ? IntImm(a->type, *x / *y) : Combine(ExprKind::kFloorDiv, a, b);
}

}  // namespace

Var BufferReader::Declare(const std::string& name, const Value& type) {
  auto foreseen = foreseen_.extract(name);
  return foreseen && foreseen.mapped()->type == type.type ? foreseen.mapped() : NewVar(name, type.type, type.pointee);
}

void BufferReader::Foresee(const std::string& name, Type type) {
  if (!evaluator_.names().Find(name)) evaluator_.names().Define(name, Value::Of(foreseen_[name] = NewVar(name, type)));
}

void BufferReader::IntroduceNames(const Syntax& syntax) {
  for (const Syntax& part : syntax.parts) IntroduceNames(part);
  if (syntax.kind == Syntax::Kind::kName) Foresee(std::string(syntax.text), Type::Int(32));
}

Expr BufferReader::Extent(const Value& value) {
  if (value.kind != Value::Kind::kString) return value.ToExpr();
  try {
    const Syntax syntax = ParseExpression(value.text, evaluator_.file(), 1);
    IntroduceNames(syntax);
    return evaluator_.Evaluate(syntax).ToExpr();
  } catch (const InputError&) {
    throw ScriptError(fmt::format("the extent '{}' is not an expression", value.text));
  }
}

void BufferReader::RequireNoLayout(const std::string& name, const Arguments& arguments) const {
  if (has_layouts_ && arguments.Keyword("layout").integer != 0)
    throw Unsupported("a tile layout, on the buffer " + name);
  if (arguments.Keyword("buffer_type").text.starts_with("auto"))
    throw Unsupported("auto_broadcast, on the buffer " + name);
  if (!arguments.Keyword("allocated_addr").is_none()) throw Unsupported("allocated_addr, on the buffer " + name);
}

BufferNode BufferReader::Read(const std::string& name, const Arguments& arguments, size_t first, bool binds) {
  RequireNoLayout(name, arguments);
  BufferNode buffer{name, Type::Float(32), {}, {}, nullptr};
  for (const Value& extent : arguments.Required(first, "shape").ToItems()) buffer.shape.push_back(Extent(extent));
  const Type index_type = buffer.index_type();
  if (const Value& dtype = arguments.Optional(first + 1, "dtype"); !dtype.is_none()) buffer.dtype = dtype.ToType().type;
  if (const Value& strides = arguments.Optional(first + 3, "strides"); !strides.is_none()) {
    for (const Value& stride : strides.ToItems()) {
      buffer.strides.push_back(stride.kind == Value::Kind::kString ? NewVar(stride.text, index_type) : stride.ToExpr());
    }
  }
  if (const Value& scope = arguments.Keyword("scope"); !scope.is_none() && !scope.ToText().empty())
    buffer.scope = scope.ToText();
  if (const Value& align = arguments.Keyword("align"); !align.is_none() && align.ToInt() > 0)
    buffer.data_alignment = align.ToInt();
  if (const Value& separators = arguments.Keyword("axis_separators"); !separators.is_none()) {
    for (const Value& axis : separators.ToItems()) buffer.axis_separators.push_back(axis.ToInt());
  }
  const int factor = arguments.Keyword("offset_factor").is_none() ? 0 : arguments.Keyword("offset_factor").ToInt();
  buffer.offset_factor = std::max(factor, 1);
  if (const Value& offset = arguments.Optional(first + 4, "elem_offset"); !offset.is_none()) {
    buffer.elem_offset = offset.ToExpr();
  } else if (const Value& bytes = arguments.Keyword("byte_offset"); !bytes.is_none()) {
    buffer.elem_offset =
        Quotient(bytes.ToExpr(), IntImm(Type::Int(32), int64_t{buffer.dtype.lanes} * buffer.dtype.element_bytes()));
  } else if (factor == 1 || (factor > 1 && binds)) {
    // TVM prints a factor above 1 whether the offset is a variable or 0. Where nothing would bind it, it is 0.
    buffer.elem_offset = NewVar("elem_offset", index_type);
  }
  return buffer;
}

BufferNode BufferReader::ReadView(const std::string& name, const BufferNode& source, std::string_view method,
                                  const Arguments& arguments) const {
  RequireNoLayout(name, arguments);
  BufferNode view = source;
  view.name = name;
  view.axis_separators.clear();
  if (method == "partition") {
    const std::vector<Value> tiles = arguments.Required(0, "num_tiles").ToItems();
    const size_t rank = source.shape.size();
    if (tiles.size() != rank) throw ScriptError("num_tiles needs one number for each axis");
    view.shape.resize(2 * rank);
    view.strides.resize(2 * rank);
    for (size_t i = 0; i < rank; ++i) {
      view.shape[i] = tiles[i].ToExpr();
      view.shape[rank + i] = Quotient(source.shape[i], view.shape[i]);
      view.strides[rank + i] = Size({source.shape.begin() + static_cast<ptrdiff_t>(i) + 1, source.shape.end()});
      view.strides[i] = Product(view.shape[rank + i], view.strides[rank + i]);
    }
  } else if (arguments.positional.size() == 1 && arguments.positional[0].kind == Value::Kind::kString) {
    view.dtype = arguments.positional[0].ToType().type;
    if (view.shape.empty() || view.dtype.is_void() || source.dtype.is_void())
      throw ScriptError("this cannot be viewed under another dtype");
    const bool widens = view.dtype.bits > source.dtype.bits;
    const Expr ratio =
        IntImm(Type::Int(32), widens ? view.dtype.bits / source.dtype.bits : source.dtype.bits / view.dtype.bits);
    for (Expr* count : {&view.shape.back(), &view.elem_offset})
      *count = widens ? Quotient(*count, ratio) : Product(*count, ratio);
  } else {
    view.shape.clear();
    for (const Value& extent : arguments.positional) view.shape.push_back(extent.ToExpr());
    for (Expr& extent : view.shape) {
      if (AsInt(extent) == -1) extent = Quotient(Size(source.shape), Size(view.shape));
    }
  }
  return view;
}

}  // namespace tircheck::ir::script
