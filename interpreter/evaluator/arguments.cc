#include "interpreter/evaluator/arguments.h"

#include <fmt/core.h>

#include <algorithm>

namespace tircheck::interpreter {
namespace {

/// A larger view is handed over as a plain pointer.
constexpr int64_t kMostViewCells = 1 << 22;

class Handover {
 public:
  Handover(Machine& machine, const std::vector<ArgumentNode>& nodes) : machine_(machine), nodes_(nodes) {
    const Machine::Temporary value(machine);
    for (const ArgumentNode& node : nodes) {
      node.value->Evaluate(machine, *value);
      firsts_.push_back(arguments.size());
      for (int lane = 0; lane < node.type.lanes; ++lane)
        arguments.push_back({{node.type.element(), value->At(lane, node.type.lanes)}});
      if (!node.extent) continue;
      arguments.back().declared = node.declared;
      arguments.back().declared->bytes *= std::clamp<Word>(node.extent->Get(machine).base, 0, Memory::kMaxBytes);
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].view) HandOverView(i);
    }
  }

  std::vector<ExternalArgument> arguments;

 private:
  /// The positions of the arguments that are this variable.
  std::vector<size_t> Passing(const ir::Expr& part) const {
    std::vector<size_t> found;
    for (size_t i = 0; i < nodes_.size() && part->kind == ir::ExprKind::kVar; ++i) {
      const ir::Expr& source = nodes_[i].source;
      if (source->type.is_integer() && (source->kind == ir::ExprKind::kCast ? source->operands[0] : source) == part)
        found.push_back(firsts_[i]);
    }
    return found;
  }

  void RequireContiguous(const ir::BufferNode& buffer, const Binding& binding) {
    __int128 compact = 1;
    for (size_t axis = buffer.shape.size(); axis-- > 0 && !machine_.outcome.discontiguous;) {
      const Word extent = (*binding.extents)[axis]->Get(machine_).base;
      const Word stride = binding.view.strides[axis]->Get(machine_).base;
      if (extent != 1 && stride != compact) {
        machine_.outcome.discontiguous =
            machine_.FaultAt(FaultKind::kContiguity,
                             fmt::format("{} has no strides, but its region is not contiguous: stride {} is {}, not {}",
                                         buffer.name, axis, stride, static_cast<int64_t>(compact)));
      }
      compact *= extent;
    }
  }

  /// A pointer to the whole of a view covers the view's cells, and none of those between them.
  void HandOverView(size_t number) {
    const Binding& binding = *nodes_[number].view;
    const ir::BufferNode& buffer = *ir::PointedBuffer(nodes_[number].source);
    if (buffer.strides.empty()) RequireContiguous(buffer, binding);
    ExternalArgument& argument = arguments[firsts_[number]];
    const Word size = Word{buffer.dtype.lanes} * buffer.dtype.element_bytes();
    const Word offset = binding.view.offset->Get(machine_).base;
    const __int128 moved = __int128{argument.actual.value[0]} - binding.view.pointer->Get(machine_).base;
    const bool takes_offset = moved == 0 && !Passing(buffer.elem_offset).empty();
    if (!takes_offset && moved != __int128{offset} * size) return;
    std::vector<int64_t> cells{takes_offset ? offset * buffer.dtype.lanes : 0};
    for (size_t axis = 0; axis <= buffer.shape.size(); ++axis) {
      const bool is_lane = axis == buffer.shape.size();
      const Word extent = is_lane ? buffer.dtype.lanes : (*binding.extents)[axis]->Get(machine_).base;
      const __int128 stride =
          is_lane ? 1 : __int128{binding.view.strides[axis]->Get(machine_).base} * buffer.dtype.lanes;
      if (extent < 1 || extent > kMostViewCells / std::ssize(cells) || stride < 0 ||
          stride * extent > Memory::kMaxBytes)
        return;
      std::vector<int64_t> more;
      for (const int64_t cell : cells) {
        for (Word i = 0; i < extent; ++i) more.push_back(cell + i * static_cast<Word>(stride));
      }
      cells = std::move(more);
    }
    Reach reach = argument.declared.value_or(Reach{buffer.dtype.element(), INT64_MAX});
    if (reach.type != buffer.dtype.element() || reach.bytes < std::ssize(cells) * buffer.dtype.element_bytes()) return;
    reach.cells = std::move(cells);
    reach.layout = {{buffer.dtype.lanes}, takes_offset ? ViewPart{offset, Passing(buffer.elem_offset)} : ViewPart{0}};
    Word compact = 1;
    for (size_t axis = buffer.shape.size(); axis-- > 0;) {
      const Word extent = (*binding.extents)[axis]->Get(machine_).base;
      const Word stride = binding.view.strides[axis]->Get(machine_).base;
      reach.layout.push_back({extent});
      reach.layout.push_back(buffer.strides.empty() ? ViewPart{compact}
                                                    : ViewPart{ir::AsInt(buffer.strides[axis]).value_or(stride),
                                                               Passing(buffer.strides[axis])});
      compact *= extent;
    }
    argument.declared = std::move(reach);
  }

  Machine& machine_;
  const std::vector<ArgumentNode>& nodes_;
  /// For each node, the position of its first lane among the arguments.
  std::vector<size_t> firsts_;
};

}  // namespace

std::vector<ExternalArgument> EvaluateArguments(Machine& machine, const std::vector<ArgumentNode>& nodes) {
  return std::move(Handover(machine, nodes).arguments);
}

}  // namespace tircheck::interpreter
