#include "ir/graph/writer.h"

#include <fmt/format.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <cmath>
#include <unordered_map>

#include "ir/error.h"

namespace tircheck::ir::graph {
namespace {

using enum ExprKind;

/// Each function adds a node, and returns its position.
class Writer {
 public:
  std::string Write(const Function& function) {
    if (!function.return_type.is_void()) throw Unsupported("a returned value");
    const int params =
        List(function.params, [&](const Param& param) { return param.var ? Add(param.var) : Add(param.buffer); });
    const int root = Array({params, Add(function.body), Add(function.attrs)});
    return fmt::format(R"({{"root_index":{},"nodes":[{}],"metadata":{{"tvm_version":"0.27"}}}})", root, nodes_);
  }

 private:
  static constexpr int kNone = 0;

  int Node(std::string_view type, std::string_view data) {
    nodes_.append(R"(,{"type":")").append(type).append(R"(","data":)").append(data).append("}");
    return ++count_;
  }
  /// A field holds the position of a node, or else an integer itself.
  int Object(std::string_view type, std::initializer_list<std::pair<std::string_view, int>> fields) {
    std::string data = R"({"span":0)";
    for (const auto& [key, value] : fields) data.append(",\"").append(key).append("\":").append(std::to_string(value));
    return Node(type, data + "}");
  }
  int Shared(std::string_view type, const std::string& data) {
    int& position = shared_[std::string(type) + data];
    return position != kNone ? position : position = Node(type, data);
  }
  int Array(const std::vector<int>& items, std::string_view type = "ffi.Array") {
    return Node(type, fmt::format("[{}]", fmt::join(items, ",")));
  }
  int List(const auto& items, const auto& add) {
    std::vector<int> positions;
    for (const auto& item : items) positions.push_back(add(item));
    return Array(positions);
  }
  template <typename Item>
  int Add(const std::vector<Item>& items) {
    return List(items, [&](const Item& item) { return this->Add(item); });
  }
  int Text(const std::string& text) {
    rapidjson::StringBuffer quoted;
    rapidjson::Writer(quoted).String(text.data(), text.size());
    return Shared("ffi.String", quoted.GetString());
  }

  int Add(Type type) {
    if (type.is_handle()) throw Unsupported("a pointer");
    int& position = types_[static_cast<int>(type.code) << 24 | type.bits << 16 | type.lanes];
    if (position != kNone) return position;
    return position =
               Node("ir.PrimType", fmt::format(R"({{"span":0,"dtype":"{}"}})", type.is_void() ? "" : ToString(type)));
  }
  int Integer(int64_t value, Type type = Type::Int(32)) {
    if (value < 0 && !type.is_signed()) throw Unsupported("a literal above int64");
    return Object("ir.IntImm", {{"ty", Add(type)}, {"value", Shared("int", std::to_string(value))}});
  }
  int Call(int type, std::string_view op, int arguments) {
    const bool is_primitive = op == "if_then_else" || op == "likely" || op == "ceil" || op == "log2" || op == "clz";
    const int callee = Shared("ir.Op", fmt::format(R"("{}.{}")", is_primitive ? "prim" : "tirx", op));
    return Object("ir.Call",
                  {{"ty", type}, {"op", callee}, {"args", arguments}, {"attrs", kNone}, {"ty_args", Array({})}});
  }
  int Variable(const void* node, int type, const std::string& name) {
    return defined_[node] = Object("ir.Var", {{"ty", type}, {"name", Text(name)}});
  }

  int Add(const Buffer& buffer) {
    if (const auto found = defined_.find(buffer.get()); found != defined_.end()) return found->second;
    if (!buffer->axis_separators.empty()) throw Unsupported("axis separators");
    const int type = Object("tirx.BufferType", {{"dtype", Add(buffer->dtype)},
                                                {"storage_scope", Text(buffer->scope)},
                                                {"shape", Add(buffer->shape)},
                                                {"strides", Add(buffer->strides)},
                                                {"elem_offset", Add(buffer->elem_offset)},
                                                {"data_alignment", buffer->data_alignment},
                                                {"offset_factor", buffer->offset_factor},
                                                {"layout", kNone},
                                                {"allocated_addr", Array({})}});
    return Variable(buffer.get(), type, buffer->name);
  }
  int Add(const Var& var) {
    const auto found = defined_.find(var.get());
    return found != defined_.end() ? found->second : Variable(var.get(), Add(var->type), var->name);
  }
  int Indices(const Access& access) {
    if (access.mask) throw Unsupported("a mask");
    return Add(access.indices);
  }

  int Add(const Expr& expr) {
    if (!expr) return kNone;
    if (const Var var = AsVar(expr)) return Add(var);
    if (const auto* integer = expr->As<IntImmNode>()) return Integer(integer->value, expr->type);
    if (const auto* text = expr->As<StringImmNode>())
      return Object("ir.StringImm", {{"ty", Object("ir.StringType", {})}, {"value", Text(text->value)}});
    if (expr->kind == kBufferData) {
      const Buffer& buffer = expr->As<BufferRefNode>()->buffer;
      return Call(
          Object("ir.PointerType", {{"element_type", Add(buffer->dtype)}, {"storage_scope", Text(buffer->scope)}}),
          "buffer_data", Array({Add(buffer)}));
    }
    const std::pair<std::string_view, int> type{"ty", Add(expr->type)};
    const std::string key = "prim." + std::string(NameOf(expr->kind));
    const auto operand = [&](size_t i) { return Add(expr->operands[i]); };
    if (IsBinary(expr->kind)) return Object(key, {type, {"a", operand(0)}, {"b", operand(1)}});
    switch (expr->kind) {
      case kNot:
      case kBitwiseNot:
        return Object(key, {type, {"a", operand(0)}});
      case kCast:
        return Object(key, {type, {"value", operand(0)}});
      case kSelect:
        return Object(key, {type, {"condition", operand(0)}, {"true_value", operand(1)}, {"false_value", operand(2)}});
      case kRamp:
        return Object(key, {type, {"base", operand(0)}, {"stride", operand(1)}, {"lanes", Integer(expr->type.lanes)}});
      case kBroadcast:
        return Object(key, {type, {"value", operand(0)}, {"lanes", Integer(expr->type.lanes)}});
      case kShuffle:
        return Object(key,
                      {type,
                       {"vectors", Add(expr->operands)},
                       {"indices", List(expr->As<ShuffleNode>()->picks, [&](int pick) { return Integer(pick); })}});
      case kLet:
        return Object(key, {type, {"var", operand(0)}, {"value", operand(1)}, {"body", operand(2)}});
      case kLoad: {
        const Access& access = expr->As<AccessNode>()->access;
        return Object("ir.TensorLoad", {type, {"source", Add(access.buffer)}, {"indices", Indices(access)}});
      }
      default:
        break;
    }
    if (const auto* real = expr->As<FloatImmNode>(); real && std::isfinite(real->value))
      return Node("ir.FloatImm", fmt::format(R"({{"span":0,"ty":{},"value":{:.17e}}})", type.second, real->value));
    if (const auto* call = expr->As<CallNode>(); call && call->builtin <= Builtin::kLikely)
      return Call(type.second, InfoOf(call->builtin).name, Add(expr->operands));
    throw Unsupported(std::string(NameOf(expr->kind)));
  }

  int Add(const Annotation& annotation) {
    using Kind = Annotation::Kind;
    switch (annotation.kind) {
      case Kind::kBool:
        return Shared("bool", AsInt(annotation.value) != 0 ? "true" : "false");
      case Kind::kNone:
      case Kind::kInt:
        return Shared("int", std::to_string(annotation.value ? AsInt(annotation.value).value_or(0) : 0));
      case Kind::kString:
        return Text(annotation.value->As<StringImmNode>()->value);
      case Kind::kExpr:
        return Add(annotation.value);
      case Kind::kList:
        return List(annotation.items, [&](const auto& item) { return Add(item.second); });
      default:
        throw Unsupported("an annotation of that kind");
    }
  }
  int Add(const Annotations& annotations) {
    std::vector<int> entries;
    for (const auto& [key, value] : annotations) entries.insert(entries.end(), {Text(key), Add(value)});
    return Array(entries, "ffi.Map");
  }
  int Add(const Range& range) { return Object("ir.Range", {{"min", Add(range.min)}, {"extent", Add(range.extent)}}); }
  int Add(const Region& region) {
    return Object(
        "ir.TensorRegion",
        {{"ty", Object("tirx.BufferRegionType", {})}, {"source", Add(region.buffer)}, {"region", Add(region.ranges)}});
  }
  int Add(const MatchBuffer& match) {
    return Object("s_tir.MatchBufferRegion", {{"buffer", Add(match.buffer)}, {"source", Add(match.source)}});
  }
  int Iter(int domain, int var, int kind, const std::string& tag) {
    return Object("tirx.IterVar", {{"dom", domain}, {"var", var}, {"iter_type", kind}, {"thread_tag", Text(tag)}});
  }

  int Add(const Stmt& stmt) {
    return stmt ? std::visit([&](const auto& node) { return Statement(node); }, stmt->node) : kNone;
  }
  int Statement(const Bind& s) { return Object("tirx.Bind", {{"var", Add(s.var)}, {"value", Add(s.value)}}); }
  int Statement(const AllocBuffer& s) {
    return Object("tirx.AllocBuffer", {{"buffer", Add(s.buffer)}, {"annotations", Add(s.annotations)}});
  }
  int Statement(const DeclBuffer& s) {
    return Object("tirx.DeclBuffer", {{"buffer", Add(s.buffer)}, {"data", Add(s.data)}});
  }
  int Statement(const Store& s) {
    return Object("tirx.BufferStore",
                  {{"buffer", Add(s.access.buffer)}, {"value", Add(s.value)}, {"indices", Indices(s.access)}});
  }
  int Statement(const Seq& s) { return Object("tirx.SeqStmt", {{"seq", Add(s.stmts)}}); }
  int Statement(const Evaluate& s) { return Object("tirx.Evaluate", {{"value", Add(s.value)}}); }
  int Statement(const IfThenElse& s) {
    return Object("tirx.IfThenElse",
                  {{"condition", Add(s.condition)}, {"then_case", Add(s.then_case)}, {"else_case", Add(s.else_case)}});
  }
  int Statement(const While& s) {
    return Object("tirx.While", {{"condition", Add(s.condition)}, {"body", Add(s.body)}});
  }
  int Statement(const Assert& s) {
    return Object("tirx.AssertStmt",
                  {{"condition", Add(s.condition)},
                   {"error_kind", Add(StringImm(s.error_kind))},
                   {"message_parts", List(s.message, [&](const std::string& part) { return Add(StringImm(part)); })}});
  }
  int Attribute(int node, const std::string& key, const Expr& value, const Stmt& body) {
    return Object("tirx.AttrStmt",
                  {{"node", node}, {"attr_key", Text(key)}, {"value", Add(value)}, {"body", Add(body)}});
  }
  int Statement(const Attr& s) {
    if (s.reducer) throw Unsupported("a reducer");
    return Attribute(Add(s.node), s.key, s.value, s.body);
  }
  int Statement(const Return& /*s*/) { throw Unsupported("a return"); }
  int Jump(std::string_view op) { return Object("tirx.Evaluate", {{"value", Call(Add(Type::Void()), op, Array({}))}}); }
  int Statement(const Break& /*s*/) { return Jump("break_loop"); }
  int Statement(const Continue& /*s*/) { return Jump("continue_loop"); }

  int Statement(const For& s) {
    constexpr int kThread = 1;
    if (s.is_launch) {
      return Attribute(Iter(Add(Range{s.min, s.extent}), Add(s.var), kThread, s.thread_tag),
                       s.thread_tag.starts_with("vthread") ? "virtual_thread" : "thread_extent", s.extent, s.body);
    }
    const int thread =
        s.thread_tag.empty()
            ? kNone
            : Iter(kNone, Object("ir.Var", {{"ty", Add(s.var->type)}, {"name", Text("iter")}}), kThread, s.thread_tag);
    return Object("tirx.For", {{"loop_var", Add(s.var)},
                               {"min", Add(s.min)},
                               {"extent", Add(s.extent)},
                               {"kind", static_cast<int>(s.kind)},
                               {"body", Add(s.body)},
                               {"thread_binding", thread},
                               {"annotations", Add(s.annotations)},
                               {"step", Add(s.step)}});
  }

  int Statement(const Block& s) {
    Annotations annotations = s.annotations;
    if (const int missing = (s.reads ? 0 : 1) | (s.writes ? 0 : 2); missing != 0) {
      annotations.emplace_back("tirx.script_parsing_detect_access",
                               Annotation{Annotation::Kind::kExpr, IntImm(Type::Int(64), missing)});
    }
    const auto define = [&](const BlockIter& iter) {
      return Iter(Add(iter.domain), Add(iter.var), static_cast<int>(iter.kind), "");
    };
    const int block = Object("s_tir.SBlock", {{"iter_vars", List(s.iters, define)},
                                              {"reads", s.reads ? Add(*s.reads) : Array({})},
                                              {"writes", s.writes ? Add(*s.writes) : Array({})},
                                              {"name_hint", Text(s.name)},
                                              {"alloc_buffers", Add(s.allocations)},
                                              {"match_buffers", Add(s.matches)},
                                              {"annotations", Add(annotations)},
                                              {"init", Add(s.init)},
                                              {"body", Add(s.body)}});
    return Object("s_tir.SBlockRealize",
                  {{"iter_values", List(s.iters, [&](const BlockIter& iter) { return Add(iter.value); })},
                   {"predicate", s.predicate ? Add(s.predicate) : Integer(1, Type::Bool())},
                   {"block", block}});
  }

  std::string nodes_ = R"({"type":"None"})";
  int count_ = 0;
  std::unordered_map<const void*, int> defined_;
  std::unordered_map<std::string, int> shared_;
  std::unordered_map<int, int> types_;
};

}  // namespace

bool CanWriteFor(std::string_view version) { return version.starts_with("0.27."); }

std::string WriteJson(const Function& function) { return Writer().Write(function); }

}  // namespace tircheck::ir::graph
