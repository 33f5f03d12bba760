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
using ir::MakeSeq;
using ir::MakeStmt;
using ir::Stmt;
using ir::Var;

Stmt When(const Expr& condition, const Stmt& body) { return MakeStmt(ir::IfThenElse{condition, body}); }

class Kernel : Expressions {
 public:
  using Expressions::Expressions;

  ir::Module Generate() {
    const Var block = NewIndex("bx");
    const Var row = NewIndex("ty");
    const Var column = NewIndex("tx");
    const Expr blocks = Literal(choose.Between(1, 2));
    const Expr rows = Literal(choose.OneIn(4) ? 2 : 1);
    const Expr columns = Literal(choose.OneOf({2, 3, 4, 4, 8}));
    const bool has_rows = ir::AsInt(rows) > 1;
    threads_ = ir::Product(rows, columns);
    thread_ = has_rows ? Binary(kAdd, Binary(kMul, row, columns), column) : column;
    Enter(block, blocks);
    Enter(column, columns);
    if (has_rows) Enter(row, rows);
    const Buffer input = scope.readable.emplace_back(NewBuffer("A", data_type, {ir::Product(threads_, blocks)}));
    result_ = {NewBuffer("B", data_type, {blocks, threads_}), {block, thread_}};
    storage_ = choose.OneIn(3) ? "shared.dyn" : "shared";
    Stmt stmt = ir::MakeLaunch(column, "threadIdx.x", columns, Phases(2));
    if (has_rows) stmt = ir::MakeLaunch(row, "threadIdx.y", rows, stmt);
    return ModuleOf({{nullptr, input}, {nullptr, result_.buffer}}, ir::MakeLaunch(block, "blockIdx.x", blocks, stmt));
  }

  /// Each thread sums one row, from tiles that the threads fetch together.
  ir::Module GenerateRagged() {
    const ir::Type type = data_type = choose.Has(kFloats) ? ir::Type::Float(32) : ir::Type::Int(32);
    const int tile = choose.Between(2, 4);
    const int depth = choose.Between(2, 6);
    const int rows = choose.Between(1, 9);
    const int columns = choose.Between(1, choose.OneIn(2) ? 3 : 14);
    const auto buffer = [&](const char* name, std::initializer_list<int> extents, const char* storage) {
      ir::BufferNode node{name, type, {}, {}, Literal(0), storage};
      for (const int extent : extents) node.shape.push_back(Literal(extent));
      return ir::NewBuffer(node);
    };
    const Buffer input = buffer("A", {rows, columns}, "global");
    const Buffer output = buffer("B", {rows}, "global");
    const Buffer shared = buffer("S", {tile, depth}, "shared");
    const ir::Access sum{buffer("acc", {1}, "local"), {Literal(0)}};
    const auto [bx, tx, ko, f, ki] =
        std::tuple(NewIndex("bx"), NewIndex("tx"), NewIndex("ko"), NewIndex("f"), NewIndex("ki"));
    const auto at = [&](const Expr& outer, int size, const Expr& inner) {
      return Binary(kAdd, Binary(kMul, outer, Literal(size)), inner);
    };
    const auto below = [&](const Expr& index, int extent) { return Binary(kLT, index, Literal(extent)); };
    const Expr row = at(bx, tile, tx);
    const ir::Access slot{
        shared,
        {Binary(kFloorDiv, at(f, tile, tx), Literal(depth)), Binary(kFloorMod, at(f, tile, tx), Literal(depth))}};
    const ir::Access source{input, {at(bx, tile, slot.indices[0]), at(ko, depth, slot.indices[1])}};
    const Stmt fetch = When(Binary(kAnd, below(source.indices[0], rows), below(source.indices[1], columns)),
                            MakeStmt(ir::Store{slot, ir::Load(source)}));
    const Expr cell = ir::Load({shared, {tx, ki}});
    const Expr term = choose.OneOf({cell, cell, Binary(kMul, cell, cell), Binary(kAdd, cell, ir::Constant(type, 1))});
    const Stmt update =
        When(Binary(kAnd, below(row, rows), below(at(ko, depth, ki), columns)),
             MakeStmt(ir::Store{sum, Binary(choose.OneOf({kAdd, kAdd, kSub, kMax, kMin}), ir::Load(sum), term)}));
    const Stmt body =
        MakeSeq({MakeStmt(ir::AllocBuffer{sum.buffer}), MakeStmt(ir::AllocBuffer{shared}),
                 When(below(row, rows), MakeStmt(ir::Store{sum, ir::Constant(type, choose.OneOf({0, 0, 100, -100}))})),
                 Loop(ko, Literal((columns + depth - 1) / depth),
                      MakeSeq({Loop(f, Literal(depth), fetch), Loop(ki, Literal(depth), update)})),
                 When(below(row, rows), MakeStmt(ir::Store{{output, {row}}, ir::Load(sum)}))});
    return ModuleOf({{nullptr, input}, {nullptr, output}},
                    ir::MakeLaunch(bx, "blockIdx.x", Literal((rows + tile - 1) / tile),
                                   ir::MakeLaunch(tx, "threadIdx.x", Literal(tile), body)));
  }

 private:
  /// No two threads write one cell, and none reads the buffer meanwhile: no barrier could order either.
  Stmt Write(const Buffer& buffer) {
    const std::vector<Buffer> readable = scope.readable;
    std::erase(scope.readable, buffer);
    const Expr place = choose.OneIn(2)   ? thread_
                       : choose.OneIn(2) ? Binary(kSub, ir::Distance(Literal(1), threads_), thread_)
                                         : Binary(kFloorMod, Binary(kAdd, thread_, Literal(1)), threads_);
    Stmt stmt = MakeStmt(ir::Store{{buffer, {place}}, Value(buffer->dtype, choose.Below(2))});
    scope.readable = readable;
    return stmt;
  }

  Stmt Phases(int depth) {
    const std::pair outer(scope, tiles_);
    std::vector<Stmt> stmts;
    do {
      if (tiles_.empty() || choose.Uses(kAllocations, 3)) {
        const Buffer tile =
            NewBuffer(NewName("S"), choose.Uses(kMixedTypes, 2) ? AnyType() : data_type, {threads_}, storage_);
        stmts.insert(stmts.end(), {MakeStmt(ir::AllocBuffer{tile}), Write(tile)});
        // A tile that is left alone from here on may give its memory to this one.
        if (choose.OneIn(2)) scope.readable.resize(1), tiles_.clear();
        tiles_.push_back(tile);
        scope.readable.insert(scope.readable.end(), 2, tile);
      }
      Stmt stmt;
      if (depth > 0 && choose.OneIn(3)) {
        const Var var = NewIndex("k");
        const Expr rounds = Literal(choose.Between(2, 3));
        const Expr extent = choose.Uses(kDependentBounds, 3) ? Index(rounds) : rounds;
        Enter(var, rounds);
        stmt = Loop(var, extent, Phases(depth - 1),
                    extent == rounds && choose.Uses(kUnrolled, 2) ? ir::ForKind::kUnrolled : ir::ForKind::kSerial);
        scope.indices.pop_back();
      } else {
        stmt = choose.OneIn(2) ? Write(choose.OneOf(tiles_)) : Report();
      }
      stmts.push_back(choose.Uses(kBranches, 3) ? When(Condition(0), stmt) : stmt);
    } while (!choose.OneIn(2));
    if (depth == 2) stmts.push_back(Report());
    std::tie(scope, tiles_) = outer;
    return MakeSeq(stmts);
  }

  Stmt Report() {
    const Expr cell = As(data_type, ir::Load(AccessTo(choose.OneOf(tiles_))));
    return MakeStmt(ir::Store{result_, Binary(data_type.is_bool() ? kNE : kAdd, ir::Load(result_),
                                              choose.OneIn(2) ? cell : Operate(cell, 1))});
  }

  Expr threads_;
  Expr thread_;
  ir::Access result_;
  std::string storage_;
  std::vector<Buffer> tiles_;
};

}  // namespace

ir::Module GenerateKernel(Chooser& choose) { return Kernel(choose).Generate(); }
ir::Module GenerateRaggedKernel(Chooser& choose) { return Kernel(choose).GenerateRagged(); }

}  // namespace tircheck::fuzz
