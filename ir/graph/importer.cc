#include "ir/graph/importer.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/error.h"
#include "ir/flat_offsets.h"
#include "ir/graph/expr_importer.h"
#include "ir/graph/tirx_importer.h"
#include "ir/spans.h"
#include "ir/tile/tilelang.h"
#include "ir/tile/tirx.h"

namespace tircheck::ir::graph {
namespace {

/// A macro's statements have several spans, of which the last is the innermost.
int LineOf(const Cursor& statement) {
  if (!statement.Has("span")) return 0;
  Cursor span = statement["span"];
  if (span.Has("spans") && !span["spans"].Items().empty()) span = span["spans"].Items().back();
  if (!span.Has("source_name") || !span["source_name"].Has("data")) return 0;
  return LineOfSpan(span["source_name"].Content().text, span.Inline("line").integer);
}

class Importer {
 public:
  explicit Importer(const Cursor::Source& source) : release_(source.release), exprs_(source) {}

  void ReadModule(const Cursor& root, Module& module) {
    if (root.role() == Role::kPrimFunc) {
      Function function = ReadFunction("main", root);
      if (!function.global_symbol().empty()) function.name = function.global_symbol();
      module.functions.push_back(std::move(function));
      return;
    }
    if (root.role() != Role::kModule) root.Fail("this is not TIR: expected an IRModule or a PrimFunc");
    module.attrs = exprs_.ReadAnnotations(root["attrs"]);
    const auto functions = root["functions"].Entries();
    for (const auto& [name, function] : functions) {
      if (function.role() == Role::kOtherFunction) continue;
      module.functions.push_back(ReadFunction(name["name_hint"].Text(), function));
    }
    if (module.functions.empty() && !functions.empty()) root.Fail("this is not TIR: the module has no PrimFunc");
    std::ranges::stable_sort(module.functions, {}, &Function::name);
  }

 private:
  Function ReadFunction(std::string name, const Cursor& node) {
    Function function{std::move(name)};
    try {
      if (node.role() != Role::kPrimFunc) node.Unexpected("a function");
      function.attrs = exprs_.ReadAnnotations(node["attrs"]);
      exprs_.BeginFunction(function.IntAttr("s_tir") == 0 && !release_.is_tilelang);
      for (const Cursor& param : node["params"].Items()) function.params.push_back(ReadParam(node, param));
      function.return_type = exprs_.ReadType(node["ret_type"]);
      function.body = ReadStmt(node["body"]);
      if (!function.is_kernel()) AssumeSizes(node, function);
      if (release_.has_data_vars) ResolveDataVars(exprs_.data_vars(), function);
      if (release_.is_tilelang) tile::ExpandTileLang(function);
      if (exprs_.is_tirx()) tile::ExpandTirx(exprs_.layouts(), function);
      if (release_.has_stale_offsets) DropStaleOffsets(function, true);
    } catch (const Unsupported& construct) {
      function.body = nullptr;
      function.unsupported = construct.what();
    }
    return function;
  }

  Param ReadParam(const Cursor& function, const Cursor& param) {
    if (release_.has_data_vars) {
      for (const auto& [handle, buffer] : function["buffer_map"].Entries()) {
        if (handle.position() == param.position()) return {.buffer = exprs_.ReadBuffer(buffer)};
      }
    } else if (param["ty"].role() == Role::kBufferType) {
      return {.buffer = exprs_.ReadBuffer(param)};
    }
    return {exprs_.ReadVar(param)};
  }

  /// Other scalars take any value, so the promise that a size makes has to be spelled out.
  static void AssumeSizes(const Cursor& node, Function& function) {
    const std::vector<Cursor> params = node["params"].Items();
    for (size_t i = 0; i < params.size(); ++i) {
      const Var& var = function.params[i].var;
      if (!var || !params[i].meaning().is_size) continue;
      const Expr promise = Call(Type::Bool(), Builtin::kAssume, {Binary(ExprKind::kGE, var, IntImm(var->type, 0))});
      function.body = MakeSeq({MakeStmt(Evaluate{promise}), function.body});
    }
  }

  Stmt ReadOptional(const Cursor& node) { return node.is_none() ? nullptr : ReadStmt(node); }

  Stmt ReadStmt(const Cursor& node) {
    const ExprImporter::Level level(exprs_, node);
    const auto expr = [&](std::string_view field) { return exprs_.ReadExpr(node[field]); };
    switch (node.role()) {
      case Role::kBind:
        return MakeStmt(Bind{exprs_.ReadVar(node["var"]), expr("value")}, LineOf(node));
      case Role::kAllocBuffer:
        return MakeStmt(AllocBuffer{exprs_.ReadBuffer(node["buffer"]), exprs_.ReadAnnotations(node["annotations"])});
      case Role::kDeclBuffer: {
        const Buffer buffer = exprs_.ReadBuffer(node["buffer"]);
        return MakeStmt(DeclBuffer{buffer, release_.has_data_vars ? exprs_.data_vars().at(buffer) : expr("data")});
      }
      case Role::kStore:
        return MakeStmt(Store{exprs_.ReadAccess(node, "buffer"), expr("value")}, LineOf(node));
      case Role::kSeq: {
        std::vector<Stmt> stmts;
        for (const Cursor& stmt : node["seq"].Items()) stmts.push_back(ReadStmt(stmt));
        return MakeSeq(stmts);
      }
      case Role::kEvaluate:
        return ReadEvaluate(node["value"], LineOf(node));
      case Role::kIfThenElse:
        return MakeStmt(IfThenElse{expr("condition"), ReadStmt(node["then_case"]), ReadOptional(node["else_case"])},
                        LineOf(node));
      case Role::kFor:
        return ReadFor(node);
      case Role::kWhile:
        return MakeStmt(While{expr("condition"), ReadStmt(node["body"])}, LineOf(node));
      case Role::kAssert:
        return ReadAssert(node);
      case Role::kAttr:
        return ReadAttr(node);
      case Role::kReturn:
        return MakeStmt(Return{expr("value")});
      case Role::kBreak:
        return MakeStmt(Break{});
      case Role::kContinue:
        return MakeStmt(Continue{});
      case Role::kBlockRealize:
        return ReadBlock(node["block"], exprs_.ReadExprs(node["iter_values"]), expr("predicate"));
      case Role::kBlock:
        return ReadBlock(node, {}, nullptr);
      case Role::kScopeIds:
      case Role::kTilePrimitive:
        if (!exprs_.is_tirx()) throw Unsupported(fmt::format("the node {}, under the attribute s_tir", node.type()));
        return ReadTirxStatement(exprs_, node);
      default:
        node.Unexpected("a statement");
    }
  }

  Stmt ReadEvaluate(const Cursor& value, int line) {
    const std::string_view op = ExprImporter::OpName(value);
    if (release_.has_older_ops && op == "ret") {
      const std::vector<Expr> values = exprs_.ReadExprs(value["args"]);
      if (values.size() != 1) value.Fail("ret takes one value");
      return MakeStmt(Return{values[0]});
    }
    const Stmt stmt = IsStatementCall(op) ? MakeStatementCall(op, exprs_.ReadExprs(value["args"]), line) : nullptr;
    return stmt ? stmt : MakeStmt(Evaluate{exprs_.ReadExpr(value)}, line);
  }

  Stmt ReadFor(const Cursor& node) {
    const int64_t kind = node.Inline("kind").integer;
    if (kind < 0 || kind > static_cast<int64_t>(ForKind::kThreadBinding)) {
      throw Unsupported(fmt::format("a loop of kind {}", kind));
    }
    const Cursor thread = node["thread_binding"];
    const Expr step = exprs_.ReadOptional(node["step"]);
    return MakeStmt(
        For{
            .var = exprs_.ReadVar(node["loop_var"]),
            .min = exprs_.ReadExpr(node["min"]),
            .extent = exprs_.ReadExpr(node["extent"]),
            .body = ReadStmt(node["body"]),
            .kind = static_cast<ForKind>(kind),
            .step = step && AsInt(step) == 1 ? nullptr : step,
            .thread_tag = thread.is_none() ? "" : thread["thread_tag"].Text(),
            .annotations = exprs_.ReadAnnotations(node["annotations"]),
        },
        LineOf(node));
  }

  Stmt ReadAttr(const Cursor& node) {
    std::string key = node["attr_key"].Text();
    const Cursor subject = node["node"];
    if ((key == "thread_extent" || key == "virtual_thread") && subject.role() == Role::kIterVar) {
      const std::string tag = subject["thread_tag"].Text();
      const bool is_untagged = key == "virtual_thread" && !tag.starts_with("vthread") && tag != "cthread";
      return MakeLaunch(exprs_.ReadVar(subject["var"]), is_untagged ? "vthread" : tag, exprs_.ReadExpr(node["value"]),
                        ReadStmt(node["body"]));
    }
    if (key == tile::kDeviceEntry && exprs_.is_tirx())
      return MakeStmt(Attr{std::move(key), {}, tile::Int32(1), ReadStmt(node["body"])});
    RequireKnownAttr(key);
    Attr attr{std::move(key), exprs_.ReadAnnotation(subject), exprs_.ReadExpr(node["value"]), ReadStmt(node["body"])};
    if (subject.role() == Role::kReducer) attr.reducer = std::make_shared<const Reducer>(ReadReducer(subject));
    return MakeAttr(std::move(attr));
  }

  Reducer ReadReducer(const Cursor& node) {
    Reducer reducer{{}, {}, exprs_.ReadExprs(node["result"]), exprs_.ReadExprs(node["identity_element"])};
    for (const Cursor& var : node["lhs"].Items()) reducer.lhs.push_back(exprs_.ReadVar(var));
    for (const Cursor& var : node["rhs"].Items()) reducer.rhs.push_back(exprs_.ReadVar(var));
    const size_t count = reducer.result.size();
    if (reducer.lhs.size() != count || reducer.rhs.size() != count || reducer.identity.size() != count)
      node.Fail("its operands, results and identities differ in number");
    return reducer;
  }

  Stmt ReadAssert(const Cursor& node) {
    Assert check{exprs_.ReadExpr(node["condition"]), node["error_kind"]["value"].Text(), {}};
    for (const Cursor& part : node["message_parts"].Items()) check.message.push_back(part["value"].Text());
    return MakeStmt(std::move(check), LineOf(node));
  }

  Range ReadRange(const Cursor& node) { return {exprs_.ReadExpr(node["min"]), exprs_.ReadExpr(node["extent"])}; }

  Region ReadRegion(const Cursor& node) {
    Region region{exprs_.ReadBuffer(node[release_.buffer_field]), {}};
    for (const Cursor& range : node["region"].Items()) region.ranges.push_back(ReadRange(range));
    return region;
  }

  std::vector<Region> ReadRegions(const Cursor& array) {
    std::vector<Region> regions;
    for (const Cursor& region : array.Items()) regions.push_back(ReadRegion(region));
    return regions;
  }

  Stmt ReadBlock(const Cursor& node, const std::vector<Expr>& values, const Expr& predicate) {
    Block block{node["name_hint"].Text()};
    const std::vector<Cursor> iters = node["iter_vars"].Items();
    if (iters.size() != values.size()) node.Fail("its axes and their values differ in number");
    for (size_t i = 0; i < iters.size(); ++i) {
      const int64_t number = iters[i].Inline("iter_type").integer;
      const IterKind kind =
          number == 0 || number == 2 || number == 3 ? static_cast<IterKind>(number) : IterKind::kOpaque;
      block.iters.push_back({exprs_.ReadVar(iters[i]["var"]), kind, ReadRange(iters[i]["dom"]), values[i]});
    }
    if (predicate && AsInt(predicate) != 1) block.predicate = predicate;
    block.reads = ReadRegions(node["reads"]);
    block.writes = ReadRegions(node["writes"]);
    for (const Cursor& buffer : node["alloc_buffers"].Items()) block.allocations.push_back(exprs_.ReadBuffer(buffer));
    for (const Cursor& match : node["match_buffers"].Items()) {
      block.matches.push_back({exprs_.ReadBuffer(match["buffer"]), ReadRegion(match["source"])});
    }
    block.annotations = exprs_.ReadAnnotations(node["annotations"]);
    block.init = ReadOptional(node["init"]);
    block.body = ReadStmt(node["body"]);
    return MakeStmt(std::move(block));
  }

  const Release& release_;
  ExprImporter exprs_;
};

}  // namespace

Module Import(const Graph& graph) {
  const Release* release = FindRelease(graph);
  if (!release && graph.version.empty()) throw InputError(graph.file, 1, "this is not TIR: it names no tvm_version");
  if (!release) throw Unsupported(fmt::format("the JSON of TVM {}, in {}", graph.version, graph.file));
  const Cursor::Source source(graph, *release);
  Module module{graph.file};
  Importer(source).ReadModule({source, graph.root}, module);
  return module;
}

}  // namespace tircheck::ir::graph
