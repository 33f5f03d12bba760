#include "ir/print.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/names.h"
#include "ir/scope.h"
#include "ir/script/expr_printer.h"
#include "ir/text.h"

namespace tircheck::ir {
namespace {

using script::PrintType;
using script::Quote;

std::string Tuple(const std::string& items, size_t count) { return "(" + items + (count == 1 ? ",)" : ")"); }

/// Prints statements under the names that they have.
class StmtPrinter : public script::ExprPrinter {
 public:
  /// With `whole` unset, bodies are left out.
  explicit StmtPrinter(bool whole) : whole_(whole) {}

  void PrintStmt(const StmtNode& stmt) {
    Begin(stmt);
    std::visit([&](const auto& node) { Write(node); }, stmt.node);
  }

  std::vector<std::string> lines;

 protected:
  virtual void Begin(const StmtNode& /*stmt*/) {}
  virtual std::string Define(const void* /*node*/, const std::string& name) { return name; }

  void Line(const std::string& text) { lines.push_back(std::string(static_cast<size_t>(4 * indent_), ' ') + text); }

  template <typename Fill>
  void Suite(const std::string& header, Fill fill) {
    Line(header + ":");
    const ScopedMap<const void*, std::string>::Scope scope(names_);
    const size_t before = lines.size();
    ++indent_;
    if (whole_) fill();
    if (whole_ && lines.size() == before) Line("T.evaluate(0)");
    --indent_;
  }

  std::string BufferArguments(const BufferNode& buffer, const Expr& data = nullptr) {
    std::string text = Tuple(PrintList(buffer.shape), buffer.shape.size()) + ", " + Quote(ToString(buffer.dtype));
    if (data) text += ", data=" + Print(data);
    if (!buffer.strides.empty()) text += ", strides=" + Tuple(PrintList(buffer.strides), buffer.strides.size());
    if (AsInt(buffer.elem_offset) != 0 || buffer.elem_offset->type != buffer.index_type() ||
        buffer.offset_factor != 1) {
      text += ", elem_offset=" + Print(buffer.elem_offset);
    }
    if (buffer.scope != "global") text += ", scope=" + Quote(buffer.scope);
    if (buffer.data_alignment != 64) text += fmt::format(", align={}", buffer.data_alignment);
    if (buffer.offset_factor != 1) text += fmt::format(", offset_factor={}", buffer.offset_factor);
    if (!buffer.axis_separators.empty())
      text += ", axis_separators=[" +
              Join(buffer.axis_separators, ", ", [](size_t axis) { return std::to_string(axis); }) + "]";
    return text;
  }

  /// The value is printed first: it cannot see the name that it is given.
  void Assign(const Buffer& buffer, const std::string& value) {
    Line(Define(buffer.get(), buffer->name) + " = " + value);
  }

  std::string Dict(const Annotations& annotations) {
    return Print(Annotation{Annotation::Kind::kMap, nullptr, annotations});
  }

  ScopedMap<const void*, std::string> names_;
  int indent_ = 0;

 private:
  void Body(const std::string& header, const Stmt& body) {
    Suite(header, [&] { PrintStmt(*body); });
  }

  std::string AnnotationsArgument(const Annotations& annotations) {
    return annotations.empty() || !whole_ ? "" : ", annotations=" + Dict(annotations);
  }

  void Write(const Bind& s) {
    const std::string value = Print(s.value);
    Line(fmt::format("{}: T.let[{}] = {}", Define(s.var.get(), s.var->name), PrintType(s.var->type, s.var->pointee),
                     value));
  }

  void Write(const AllocBuffer& s) {
    Assign(s.buffer, "T.alloc_buffer(" + BufferArguments(*s.buffer) + AnnotationsArgument(s.annotations) + ")");
  }

  void Write(const DeclBuffer& s) { Assign(s.buffer, "T.decl_buffer(" + BufferArguments(*s.buffer, s.data) + ")"); }

  void Write(const Store& s) {
    if (!s.access.mask) return Line(Print(s.access) + " = " + Print(s.value));
    Line(fmt::format("T.masked_store({}, {}, {}, {})", NameOf(s.access.buffer), Print(s.value),
                     PrintList(s.access.indices), Print(s.access.mask)));
  }

  void Write(const Seq& s) {
    for (const Stmt& stmt : s.stmts) PrintStmt(*stmt);
  }

  void Write(const Evaluate& s) {
    Line(s.value->kind == ExprKind::kCall && !whole_ ? Print(s.value) : "T.evaluate(" + Print(s.value) + ")");
  }
  void Write(const While& s) { Body("while " + Print(s.condition), s.body); }
  void Write(const Return& s) { Line("return " + Print(s.value)); }
  void Write(const Break& /*s*/) { Line("break"); }
  void Write(const Continue& /*s*/) { Line("continue"); }

  void Write(const IfThenElse& s) {
    Body("if " + Print(s.condition), s.then_case);
    if (s.else_case) Body("else", s.else_case);
  }

  void Write(const Assert& s) {
    const std::string message = fmt::format(", ({}, [{}])", Quote(s.error_kind), Join(s.message, ", ", Quote));
    Line("assert " + Print(s.condition) + (whole_ ? message : ""));
  }

  std::string PrintReducer(const Reducer& reducer) {
    const ScopedMap<const void*, std::string>::Scope scope(names_);
    const auto define = [&](const Var& var) { return Define(var.get(), var->name); };
    const std::string lhs = Join(reducer.lhs, ", ", define);
    const std::string rhs = Join(reducer.rhs, ", ", define);
    return fmt::format("T.comm_reducer(lambda {}, {}: ({}), [{}])", lhs, rhs, PrintList(reducer.result),
                       PrintList(reducer.identity));
  }

  void Write(const Attr& s) {
    const std::string node = s.reducer                                ? PrintReducer(*s.reducer)
                             : s.node.kind == Annotation::Kind::kNone ? "0"
                                                                      : Print(s.node);
    Body(fmt::format("with T.attr({}, {}, {})", node, Quote(s.key), Print(s.value)), s.body);
  }

  void Write(const For& s) {
    if (s.is_launch) {
      // The variable takes the extent's type.
      const std::string extent = Print(Convert(s.var->type, s.extent));
      const ScopedMap<const void*, std::string>::Scope scope(names_);
      return Body(fmt::format("with T.launch_thread({}, {}) as {}", Quote(s.thread_tag), extent,
                              Define(s.var.get(), s.var->name)),
                  s.body);
    }
    static constexpr std::array kFunctions{"T.serial", "T.parallel", "T.vectorized", "T.unroll", "T.thread_binding"};
    const bool is_plain = s.kind == ForKind::kSerial && !s.step && s.annotations.empty();
    std::string arguments = AsInt(s.min) == 0 && s.min->type == s.extent->type
                                ? Print(s.extent)
                                : Print(s.min) + ", " + PrintStop({s.min, s.extent});
    if (s.step) arguments += ", step=" + Print(s.step);
    if (!s.thread_tag.empty()) arguments += ", thread=" + Quote(s.thread_tag);
    arguments += AnnotationsArgument(s.annotations);
    const ScopedMap<const void*, std::string>::Scope scope(names_);
    Body(fmt::format("for {} in {}({})", Define(s.var.get(), s.var->name),
                     is_plain ? "range" : kFunctions[static_cast<size_t>(s.kind)], arguments),
         s.body);
  }

  void Write(const BlockIter& iter) {
    const char* function = iter.kind == IterKind::kSpatial   ? "spatial"
                           : iter.kind == IterKind::kReduce  ? "reduce"
                           : iter.kind == IterKind::kOrdered ? "scan"
                                                             : "opaque";
    const std::string domain = AsInt(iter.domain.min) == 0
                                   ? Print(iter.domain.extent)
                                   : fmt::format("({}, {})", Print(iter.domain.min), PrintStop(iter.domain));
    const std::string value = Print(iter.value);
    Line(fmt::format("{} = T.axis.{}({}, {})", Define(iter.var.get(), iter.var->name), function, domain, value));
  }

  void Write(std::string_view function, const std::optional<std::vector<Region>>& regions) {
    if (regions)
      Line(
          fmt::format("T.{}({})", function, Join(*regions, ", ", [&](const Region& region) { return Print(region); })));
  }

  void Write(const Block& s) {
    Suite("with T.sblock(" + Quote(s.name) + ")", [&] {
      const std::string predicate = s.predicate ? Print(s.predicate) : "";
      for (const BlockIter& iter : s.iters) Write(iter);
      if (s.predicate) Line("T.where(" + predicate + ")");
      for (const Buffer& buffer : s.allocations)
        Assign(buffer, "T.sblock_alloc_buffer(" + BufferArguments(*buffer) + ")");
      for (const MatchBuffer& match : s.matches) {
        Assign(match.buffer, "T.match_buffer(" + Print(match.source) + ", " + BufferArguments(*match.buffer) + ")");
      }
      Write("reads", s.reads);
      Write("writes", s.writes);
      if (!s.annotations.empty()) Line("T.sblock_attr(" + Dict(s.annotations) + ")");
      if (s.init) Body("with T.init()", s.init);
      PrintStmt(*s.body);
    });
  }

  bool whole_;
};

class ListingPrinter : public StmtPrinter {
 public:
  explicit ListingPrinter(const std::vector<const void*>& marked) : StmtPrinter(true), marked_(marked) {}

  Listing List(const std::vector<const Function*>& functions) {
    const auto show = [&](const Param& param) {
      return param.name() + ": " +
             (param.var ? PrintType(param.var->type, param.var->pointee)
                        : "T.Buffer(" + BufferArguments(*param.buffer) + ")");
    };
    for (const Function* function : functions) {
      if (!function->body) continue;
      Suite(fmt::format("def {}({})", function->name, Join(function->params, ", ", show)),
            [&] { PrintStmt(*function->body); });
    }
    for (std::string& line : lines) std::ranges::replace(line, '\n', '?');
    return {Join(lines, "\n"), found_};
  }

 private:
  void Begin(const StmtNode& stmt) override {
    if (std::ranges::contains(marked_, &stmt)) found_.push_back(std::ssize(lines) + 1);
  }

  const std::vector<const void*>& marked_;
  std::vector<int64_t> found_;
};

/// Gives everything a valid name of its own, and declares at the top what the body uses without defining.
class FunctionPrinter : public StmtPrinter {
 public:
  FunctionPrinter() : StmtPrinter(true) {}

  std::string PrintFunction(const Function& function) {
    indent_ = 2;
    for (const Param& param : function.params) {
      if (param.var) Define(param.var.get(), param.var->name);
    }
    const std::string params = Join(function.params, ", ", [&](const Param& param) { return PrintParam(param); });
    Annotations attrs = function.attrs;
    std::erase_if(attrs, [&](const auto& attr) {
      return attr.first == "s_tir" ||
             (attr.first == "global_symbol" && function.global_symbol() == Identifier(function.name));
    });
    if (!attrs.empty()) Line("T.func_attr(" + Dict(attrs) + ")");
    PrintStmt(*function.body);
    std::vector<std::string> options;
    if (function.global_symbol().empty()) options.emplace_back("private=True");
    if (function.IntAttr("s_tir") != 0) options.emplace_back("s_tir=True");
    std::string text = fmt::format("    @T.prim_func{}\n    def {}({}){}:\n",
                                   options.empty() ? "" : "(" + Join(options) + ")", Identifier(function.name), params,
                                   function.return_type.is_void() ? "" : " -> " + PrintType(function.return_type));
    for (const std::string& declaration : declarations_) text += "        " + declaration + "\n";
    return text + Join(lines, "\n") + "\n";
  }

 private:
  bool is_for_tvm() const override { return true; }

  std::string Fresh(const std::string& wanted) { return taken_.Take(Identifier(wanted)); }

  std::string Define(const void* node, const std::string& name) override {
    names_.Define(node, Fresh(name));
    return *names_.Find(node);
  }

  template <typename Declaration>
  std::string Use(const void* node, const std::string& wanted, Declaration declaration) {
    if (const std::string* name = names_.Find(node)) return *name;
    if (!undefined_.contains(node)) {
      const std::string value = declaration();
      declarations_.push_back((undefined_[node] = Fresh(wanted)) + " = " + value);
    }
    return undefined_[node];
  }

  std::string NameOf(const Var& var) override {
    return Use(var.get(), var->name,
               [&] { return PrintType(var->type, var->pointee) + (var->pointee.type.is_void() ? "()" : ""); });
  }

  std::string NameOf(const Buffer& buffer) override {
    return Use(buffer.get(), buffer->name, [&] {
      // Its layout may use names that are not in scope at the top.
      auto scoped = std::exchange(names_, {});
      std::string text = "T.Buffer(" + BufferArguments(*buffer) + ")";
      names_ = std::move(scoped);
      return text;
    });
  }

  std::string NameOfFunction(const std::string& name) override { return "Module." + Identifier(name); }

  /// A layout with variables is matched in the body, after they have been declared.
  std::string PrintParam(const Param& param) {
    if (param.var) return NameOf(param.var) + ": " + PrintType(param.var->type, param.var->pointee);
    const std::string arguments = BufferArguments(*param.buffer);
    if (std::ranges::all_of(LayoutOf(*param.buffer), [](const Expr& expr) { return AsInt(expr).has_value(); })) {
      return Define(param.buffer.get(), param.name()) + ": T.Buffer(" + arguments + ")";
    }
    const std::string handle = Fresh(param.name() + "_handle");
    Assign(param.buffer, fmt::format("T.match_buffer({}, {})", handle, arguments));
    return handle + ": T.handle";
  }

  Names taken_;
  std::unordered_map<const void*, std::string> undefined_;
  std::vector<std::string> declarations_;
};

}  // namespace

std::string Identifier(std::string name) {
  static const std::unordered_set<std::string_view> kReserved{
      "T",       "I",     "R",        "tvm",   "tirx",   "Module", "range",  "float",  "metadata",
      "TypeVar", "True",  "False",    "None",  "and",    "as",     "assert", "async",  "await",
      "break",   "class", "continue", "def",   "del",    "elif",   "else",   "except", "finally",
      "for",     "from",  "global",   "if",    "import", "in",     "is",     "lambda", "nonlocal",
      "not",     "or",    "pass",     "raise", "return", "try",    "while",  "with",   "yield"};
  for (char& c : name) c = std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0) name = "v" + name;
  return kReserved.contains(name) ? name + "_" : name;
}

std::string PrintFunction(const Function& function) { return FunctionPrinter().PrintFunction(function); }

std::string PrintModule(const Module& module) {
  // As in TVM's own output the imports are comments, since `tvm.script.from_source` refuses real ones.
  std::string text =
      "# from tvm.script import ir as I\n# from tvm.script import tirx as T\n\n@I.ir_module\nclass Module:\n";
  if (!module.attrs.empty()) {
    text += "    I.module_attrs(" +
            script::ExprPrinter().Print(Annotation{Annotation::Kind::kMap, nullptr, module.attrs}) + ")\n";
  }
  return text + Join(module.functions, "\n", PrintFunction);
}

std::string ToString(const Expr& expr) { return script::ExprPrinter().Print(expr); }
std::string ToString(const Access& access) { return script::ExprPrinter().Print(access); }
std::string ToString(const Region& region) { return script::ExprPrinter().Print(region); }

Listing List(const std::vector<const Function*>& functions, const std::vector<const void*>& marked) {
  return ListingPrinter(marked).List(functions);
}

std::string Headline(const StmtNode& stmt) {
  StmtPrinter printer(false);
  printer.PrintStmt(stmt);
  return printer.lines.empty() ? "" : printer.lines[0];
}

}  // namespace tircheck::ir
