#include "fuzz/generate/expressions.h"
#include "fuzz/generate/programs.h"
#include "ir/arithmetic.h"

namespace tircheck::fuzz {
namespace {

using enum Feature;
using enum ir::ExprKind;
using ir::Binary;
using ir::Buffer;
using ir::Expr;
using ir::IterKind;
using ir::MakeStmt;
using ir::Stmt;

class Stages : Expressions {
 public:
  Stages(Chooser& chooser, bool is_bound) : Expressions(chooser), is_bound_(is_bound) {
    if (data_type.is_bool()) data_type = ir::Type::Int(32);
  }

  ir::Module Generate() {
    std::vector<Expr> shape(choose.OneOf({1, 2, 2, 2, 3}));
    for (Expr& extent : shape) extent = Extent();
    if (is_bound_) shape.back() = Literal(choose.OneOf({2, 3, 4, 7, 8, 16, 32, 33, 64}));
    Input(shape);
    std::vector<Stmt> stmts;
    for (int left = choose.OneOf({1, 2, 2, 2, 3, 3, 4}); left-- > 0;) {
      is_kept_ = left == 0 || is_bound_ || choose.OneIn(8);
      stmts.push_back(Stage(stmts.empty() || choose.OneIn(8) ? choose.OneOf(scope.readable) : scope.readable.back()));
      if (choose.Uses(kUpdates, 4)) stmts.push_back(Update(scope.readable.back()));
    }
    root_.body = ir::MakeSeq(stmts);
    return ModuleOf(params_, MakeStmt(root_));
  }

 private:
  Buffer Named(std::vector<Expr> shape, ir::Type type) { return NewBuffer({next_name_++}, type, std::move(shape)); }

  Buffer Input(std::vector<Expr> shape) {
    params_.push_back({nullptr, Named(std::move(shape), data_type)});
    return scope.readable.emplace_back(params_.back().buffer);
  }

  void Begin() {
    block_ = {};
    scope.indices.clear();
  }

  Expr Axis(const Expr& extent, IterKind kind = IterKind::kSpatial) {
    const ir::Var var = NewIndex("v");
    block_.iters.push_back({var, kind, {Literal(0), extent}});
    Enter(var, extent);
    return var;
  }

  /// Every spatial axis indexes the result.
  ir::Access Output(ir::Type type) {
    std::vector<const ir::BlockIter*> axes;
    for (const ir::BlockIter& iter : block_.iters) {
      if (iter.kind == IterKind::kSpatial) axes.push_back(&iter);
    }
    if (choose.OneIn(6)) choose.Shuffle(axes);
    ir::Access access;
    std::vector<Expr> shape;
    for (const ir::BlockIter* iter : axes) {
      shape.push_back(iter->domain.extent);
      const bool is_reversed = choose.Has(kNegatives) && choose.Uses(kOddBindings, 6);
      access.indices.push_back(is_reversed ? Binary(kSub, ir::Distance(Literal(1), shape.back()), iter->var)
                                           : iter->var);
    }
    access.buffer = Named(shape, type);
    if (is_kept_) {
      params_.push_back({nullptr, access.buffer});
    } else {
      root_.allocations.push_back(access.buffer);
    }
    block_.name = access.buffer->name;
    return access;
  }

  Stmt Map(const Expr& value) {
    const ir::Access result = Output(value->type);
    block_.body = MakeStmt(ir::Store{result, value});
    scope.readable.push_back(result.buffer);
    return Nest(is_kept_);
  }

  Stmt Reduce(const Expr& term) {
    const ir::Access result = Output(term->type);
    const ir::ExprKind kind = choose.OneOf({kAdd, kAdd, kAdd, kAdd, kMax, kMin});
    // TVM's lowering and primitives take the start to be the identity, or else refuse the block.
    const int64_t extreme = kind == kMax ? term->type.lowest() : term->type.highest();
    const bool has_extreme = term->type.is_signed() && kind != kAdd;
    const Expr start = ir::Constant(term->type, has_extreme ? extreme : choose.OneIn(8) ? 1 : 0);
    block_.init = MakeStmt(ir::Store{result, start});
    block_.body = MakeStmt(ir::Store{result, Binary(kind, ir::Load(result), term)});
    scope.readable.push_back(result.buffer);
    return Nest(is_kept_);
  }

  Stmt Update(Buffer buffer) {  // NOLINT(performance-unnecessary-value-param): the list that holds it changes
    Begin();
    ir::Access cell{buffer, {}};
    for (const Expr& extent : buffer->shape) cell.indices.push_back(Axis(extent));
    std::erase(scope.readable, buffer);
    block_.name = NewName("update");
    block_.body = MakeStmt(ir::Store{cell, Operate(ir::Load(cell), 1)});
    scope.readable.push_back(buffer);
    return Nest(true);
  }

  Stmt Stage(Buffer source) {  // NOLINT(performance-unnecessary-value-param): the list that holds it changes
    Begin();
    const std::vector<Expr>& shape = source->shape;
    const int form = shape.empty() ? 0 : choose.Below(is_bound_ ? 7 : 13);
    const size_t special = shape.empty() ? 0 : choose.OneIn(3) ? choose.Below(shape.size()) : shape.size() - 1;
    const int64_t cells = shape.empty() ? 0 : ir::AsInt(shape[special]).value_or(0);
    const auto read = [&](const auto& index_of) {
      ir::Access access{source, {}};
      for (size_t axis = 0; axis < shape.size(); ++axis) access.indices.push_back(index_of(axis));
      return ir::Load(access);
    };
    const auto read_with = [&](const auto& special_index) {
      return read([&](size_t axis) { return axis == special ? special_index() : Axis(shape[axis]); });
    };
    if (form >= 2 && form <= 4) {
      const Expr term = read([&](size_t axis) {
        return Axis(shape[axis], axis == special || choose.OneIn(5) ? IterKind::kReduce : IterKind::kSpatial);
      });
      return Reduce(choose.OneIn(3) ? Operate(term, 1) : term);
    }
    if (form == 5 || form == 6) {
      const Expr columns = Literal(choose.Between(2, 5));
      Expr k;
      const Expr left = read_with([&] { return k = Axis(shape[special], IterKind::kReduce); });
      const ir::Access right{Input({shape[special], columns}), {k, Axis(columns)}};
      std::ranges::stable_sort(block_.iters, {}, &ir::BlockIter::kind);
      return Reduce(Binary(kMul, left, As(left->type, ir::Load(right))));
    }
    if (form == 7 || form == 8) {
      Expr is_inside;
      const Expr inner = read([&](size_t axis) {
        if (axis != special && choose.OneIn(2)) return Axis(shape[axis]);
        const Expr before = Literal(choose.Below(3));
        const Expr stop = ir::Sum(shape[axis], before);
        const Expr index = Axis(ir::Sum(stop, Literal(choose.Below(3))));
        const Expr test = Binary(kAnd, Binary(kLE, before, index), Binary(kLT, index, stop));
        is_inside = is_inside ? Binary(kAnd, is_inside, test) : test;
        return ir::Distance(before, index);
      });
      return Map(IfThenElse(is_inside, inner, ir::Constant(inner->type, choose.Below(2))));
    }
    if ((form == 9 || form == 10) && cells >= 3) {
      return Reduce(read([&](size_t axis) {
        const int64_t room = ir::AsInt(shape[axis]).value_or(0);
        if (room < 3 || (axis != special && choose.OneIn(2))) return Axis(shape[axis]);
        const int window = choose.Between(2, 3);
        const int stride = choose.OneIn(3) ? 2 : 1;
        const Expr start = ir::Product(Axis(Literal((room - window) / stride + 1)), Literal(stride));
        return Binary(kAdd, start, Axis(Literal(window), IterKind::kReduce));
      }));
    }
    if (form == 11 && shape.size() == 2 && ir::AsInt(shape[0]) && ir::AsInt(shape[1])) {
      const Expr flat = Axis(ir::Product(shape[0], shape[1]));
      return Map(read([&](size_t axis) { return Binary(axis == 0 ? kFloorDiv : kFloorMod, flat, shape[1]); }));
    }
    if (form == 12 && cells >= 2) {
      const int kept = 1 + choose.Below(cells);
      const Expr start = Literal(choose.Below(cells - kept + 1));
      return Map(read_with([&] {
        return choose.OneIn(2) ? ir::Sum(Axis(Literal(kept)), start) : (Axis(Literal(kept)), Index(shape[special]));
      }));
    }
    const Expr cell = read([&](size_t axis) { return Axis(shape[axis]); });
    if (shape.empty() || (shape.size() < 3 && choose.OneIn(8))) Axis(Literal(choose.Between(2, 4)));
    if (!shape.empty() && choose.OneIn(3)) {
      const Expr biased =
          Binary(kAdd, cell, As(cell->type, ir::Load({Input(shape), cell->As<ir::AccessNode>()->access.indices})));
      return Map(choose.OneIn(2) ? biased : Binary(kMax, biased, ir::Constant(cell->type, 0)));
    }
    const Expr value = choose.OneIn(5) ? cell : Operate(cell, choose.Between(1, 2));
    const ir::Type type = choose.Uses(kMixedTypes, 3) ? AnyType() : value->type;
    return Map(type.is_bool() ? value : As(type, value));
  }

  void Require(const Expr& condition) {
    block_.predicate = block_.predicate ? Binary(kAnd, block_.predicate, condition) : condition;
  }

  /// Loops that visit each point of the block's domain once. With `may_skip`, the block need not run at all of them.
  Stmt Nest(bool may_skip) {
    std::vector<ir::For> loops;
    std::vector<std::string> tags{"threadIdx.x", "threadIdx.y", "blockIdx.x", "blockIdx.y"};
    const auto add = [&](const Expr& extent, const ir::BlockIter& iter) {
      ir::For& loop = loops.emplace_back(ir::For{NewIndex("i"), Literal(0), extent});
      const bool is_thread = ir::AsInt(extent) && (iter.kind == IterKind::kReduce || choose.OneIn(2));
      const auto tag =
          std::ranges::find_if(tags, [&](const std::string& name) { return name.starts_with("thread") == is_thread; });
      if (is_bound_ && tag != tags.end() && (is_thread || iter.kind == IterKind::kSpatial) &&
          (tags.size() == 4 || !choose.OneIn(3))) {
        loop.kind = ir::ForKind::kThreadBinding;
        loop.thread_tag = *tag;
        tags.erase(tag);
      }
      return loop.var;
    };
    for (ir::BlockIter& iter : block_.iters) {
      const Expr& extent = iter.domain.extent;
      if (ir::AsInt(extent) > 1 && choose.Uses(kRagged, 3)) {
        const int64_t tile = choose.Between(2, 4);
        const Expr outer = add(Literal((*ir::AsInt(extent) + tile - 1) / tile), iter);
        iter.value = Binary(kAdd, Binary(kMul, outer, Literal(tile)), add(Literal(tile), iter));
        if (*ir::AsInt(extent) % tile != 0) Require(Binary(kLT, iter.value, extent));
        continue;
      }
      iter.value = add(extent, iter);
      // A reduction must start at 0, where its init runs.
      if (iter.kind != IterKind::kSpatial) continue;
      if (may_skip && choose.Uses(kHoles, 6))
        Require(Binary(choose.OneOf({kLT, kNE, kGE}), iter.value, Literal(choose.Between(1, 2))));
      if (!choose.Uses(kOddBindings, 5)) continue;
      if (is_bound_ || choose.OneIn(2)) {
        iter.value = Binary(kSub, ir::Distance(Literal(1), extent), iter.value);
      } else if (!block_.predicate) {
        loops.back().min = Literal(choose.Between(1, 2));
        iter.value = Binary(kSub, iter.value, loops.back().min);
      }
    }
    if (choose.OneIn(5)) choose.Shuffle(loops);
    if (is_bound_)
      std::ranges::stable_partition(loops, [](const ir::For& loop) { return loop.thread_tag.starts_with("block"); });
    Stmt stmt = MakeStmt(block_);
    for (size_t i = loops.size(); i-- > 0;) {
      loops[i].body = stmt;
      stmt = MakeStmt(loops[i]);
    }
    return stmt;
  }

  bool is_bound_;
  /// The result of this stage is a parameter.
  bool is_kept_ = false;
  char next_name_ = 'A';
  std::vector<ir::Param> params_;
  ir::Block root_{.name = "root"};
  ir::Block block_;
};

}  // namespace

ir::Module GenerateStages(Chooser& choose, bool is_bound) { return Stages(choose, is_bound).Generate(); }

}  // namespace tircheck::fuzz
