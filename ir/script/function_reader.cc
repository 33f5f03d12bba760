#include "ir/script/function_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/data_vars.h"
#include "ir/error.h"
#include "ir/limits.h"
#include "ir/script/buffers.h"
#include "ir/script/functions.h"
#include "ir/script/loops.h"
#include "ir/script/operators.h"
#include "ir/text.h"
#include "ir/visitor.h"

namespace tircheck::ir::script {
namespace {

using Kind = Value::Kind;
using Statements = std::span<const Statement>;

std::vector<std::string> TargetNames(const Syntax& target, size_t count) {
  std::vector<std::string> names;
  for (const Syntax& part : target.kind == Syntax::Kind::kSequence ? std::span(target.parts) : std::span(&target, 1)) {
    if (part.kind != Syntax::Kind::kName) throw ScriptError("expected a name to assign to");
    names.emplace_back(part.text);
  }
  if (names.size() != count) {
    throw ScriptError(fmt::format("{} cannot take {}", Count(std::ssize(names), "name"),
                                  Count(static_cast<int64_t>(count), "value")));
  }
  return names;
}

void AppendRegions(const Arguments& arguments, std::optional<std::vector<Region>>& regions) {
  if (!regions) regions.emplace();
  for (const Value& argument : arguments.positional) {
    for (const Value& region : argument.ToItems()) regions->push_back(region.ToRegion());
  }
}

void Merge(const Value& dict, Annotations& annotations) {
  for (auto& entry : dict.ToAnnotation().items) {
    std::erase_if(annotations, [&](const auto& old) { return old.first == entry.first; });
    annotations.push_back(std::move(entry));
  }
}

class FunctionReader {
 public:
  FunctionReader(const Statement& def, Evaluator& evaluator, Function& function)
      : evaluator_(evaluator),
        function_(function),
        buffers_(evaluator, function.IntAttr("s_tir") == 0),
        line_(def.line) {}

  int line() const { return line_; }

  void Read(const Statement& def) {
    const Evaluator::Names::Scope scope(evaluator_.names());
    ForeseeDeclarations(def.body);
    ReadParams(std::span(def.parts).subspan(2));
    function_.return_type = evaluator_.Evaluate(def.parts[1]).ToType().type;
    root_.body = Body(def.body);
    bool has_block = false;
    ForEachStmt(root_.body, [&](const Stmt& stmt) { has_block = has_block || stmt->As<Block>(); });
    // TVM leaves the root block implicit.
    const auto* outermost = root_.body->As<Block>();
    const bool needs_root = !root_.allocations.empty() || !root_.matches.empty() ||
                            (has_block && (!outermost || !outermost->iters.empty()));
    function_.body = needs_root ? MakeStmt(root_, def.line) : root_.body;
    if (!data_vars_.empty()) ResolveDataVars(data_vars_, function_);
  }

 private:
  void Define(const std::string& name, Value value) { evaluator_.names().Define(name, std::move(value)); }
  void Emit(StmtNode::Variant node) { out_->push_back(MakeStmt(std::move(node), line_)); }

  Buffer DefineBuffer(BufferNode fields, Kind kind = Kind::kBuffer) {
    Buffer buffer = NewBuffer(std::move(fields));
    Define(buffer->name, Value::Of(kind, buffer));
    return buffer;
  }

  Var DefineVar(const std::string& name, Type type, Pointee pointee = {}) {
    Var var = NewVar(name, type, std::move(pointee));
    Define(name, Value::Of(var));
    return var;
  }

  void ForeseeDeclarations(Statements body) {
    const auto foresee = [&](const Syntax& target, const Syntax& value) {
      const std::string called = value.parts.size() == 1 ? evaluator_.CalledName(value) : "";
      if (called.starts_with("int") && ParseType(called))
        buffers_.Foresee(std::string(target.text), *ParseType(called));
    };
    for (const Statement& statement : body) {
      ForeseeDeclarations(statement.body);
      if (statement.kind != Statement::Kind::kAssign) continue;
      const Syntax& target = statement.parts[0];
      const Syntax& value = statement.parts[1];
      foresee(target, value);
      for (size_t i = 0; i < std::min(target.parts.size(), value.parts.size()); ++i)
        foresee(target.parts[i], value.parts[i]);
    }
  }

  /// Scalars come first, since a shape may use a scalar that stands after it.
  void ReadParams(std::span<const Syntax> params) {
    function_.params.resize(params.size());
    for (const bool buffers : {false, true}) {
      for (size_t i = 0; i < params.size(); ++i) {
        const std::string name(params[i].text);
        const Syntax& annotation = params[i].parts[0];
        if ((evaluator_.CalledName(annotation) == "Buffer") != buffers) continue;
        if (buffers) {
          function_.params[i].buffer =
              DefineBuffer(buffers_.Read(name, evaluator_.EvaluateArguments(annotation), 0, true));
        } else {
          const Value type = evaluator_.Evaluate(annotation).ToType();
          function_.params[i].var = DefineVar(name, type.type, type.pointee);
        }
      }
    }
  }

  Stmt Body(Statements statements) {
    const Evaluator::Names::Scope scope(evaluator_.names());
    return Unscoped(statements);
  }

  Stmt Unscoped(Statements statements) {
    if (++depth_ > kMaxNesting)
      throw ScriptError(fmt::format("the program nests deeper than the limit of {}", kMaxNesting));
    std::vector<Stmt> stmts;
    std::vector<Stmt>* outer = std::exchange(out_, &stmts);
    const int line = line_;
    ReadStatements(statements);
    line_ = line;
    out_ = outer;
    --depth_;
    return MakeSeq(stmts);
  }

  void ReadStatements(Statements statements) {
    for (size_t i = 0; i < statements.size(); ++i) {
      const Statement& statement = statements[i];
      line_ = statement.line;
      // Without `with`, an attribute or a launch covers the rest of the body.
      const bool assigns = statement.kind == Statement::Kind::kAssign;
      if (assigns || statement.kind == Statement::Kind::kExpression) {
        const Syntax& call = statement.parts[assigns ? 1 : 0];
        const std::string called = evaluator_.CalledName(call);
        if (called == "attr") return ReadAttr(call, statements.subspan(i + 1));
        if (called == "launch_thread")
          return ReadLaunch(call, assigns ? statement.parts[0] : Syntax{}, statements.subspan(i + 1));
      }
      ReadStatement(statement);
    }
  }

  void ReadStatement(const Statement& statement) {
    const auto value = [&](size_t i) { return evaluator_.Evaluate(statement.parts[i]); };
    switch (statement.kind) {
      case Statement::Kind::kExpression:
        return ReadCall(statement.parts[0]);
      case Statement::Kind::kAssign:
        return ReadAssignment(statement);
      case Statement::Kind::kFor:
        return ReadFor(statement);
      case Statement::Kind::kWith:
        return ReadWith(statement);
      case Statement::Kind::kWhile:
        return Emit(While{value(0).ToExpr(), Body(statement.body)});
      case Statement::Kind::kIf:
        return Emit(IfThenElse{value(0).ToExpr(), Body(statement.body),
                               statement.otherwise.empty() ? nullptr : Body(statement.otherwise)});
      case Statement::Kind::kAssert:
        return ReadAssert(value(0), value(1));
      case Statement::Kind::kReturn:
        return ReadReturn(value(0));
      case Statement::Kind::kKeyword:
        if (statement.text == "break") Emit(Break{});
        if (statement.text == "continue") Emit(Continue{});
        return;
      default:
        throw Unsupported("a definition inside a function");
    }
  }

  void ReadReturn(const Value& value) {
    if (value.is_none()) throw ScriptError("return needs a value");
    Emit(Return{value.is_number() && !function_.return_type.is_void() ? value.ToExpr(function_.return_type)
                                                                      : value.ToExpr()});
  }

  void ReadAssert(const Value& condition, const Value& message) {
    Assert check{condition.ToExpr(), "RuntimeError", {}};
    const bool has_kind = message.kind == Kind::kSequence && message.items.size() == 2;
    if (has_kind) check.error_kind = message.items[0].ToText();
    for (const Value& part : (has_kind ? message.items[1] : message).ToItems()) {
      if (!part.is_none()) check.message.push_back(part.ToText());
    }
    Emit(std::move(check));
  }

  void ReadCall(const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::kString) return;
    if (syntax.kind != Syntax::Kind::kCall) throw ScriptError("expected a statement: the file may be cut off");
    const std::string name = evaluator_.CalledName(syntax);
    const auto arguments = [&] { return evaluator_.EvaluateArguments(syntax); };
    if (name.empty() && syntax.parts[0].kind == Syntax::Kind::kAttribute && syntax.parts[0].text == "vstore")
      return ReadVectorStore(evaluator_.Evaluate(syntax.parts[0].parts[0]).ToRegion().buffer, arguments());
    if (name == "reads") return AppendRegions(arguments(), block_->reads);
    if (name == "writes") return AppendRegions(arguments(), block_->writes);
    if (name == "func_attr") return Merge(arguments().Required(0), function_.attrs);
    if (name == "sblock_attr" || name == "block_attr") return Merge(arguments().Required(0), block_->annotations);
    if (name == "ret") return ReadReturn(arguments().Required(0));
    if (name == "where") {
      if (block_ == &root_ || block_->predicate) throw ScriptError("T.where stands once in a block");
      block_->predicate = arguments().Required(0).ToExpr();
    } else if (IsStatementCall(name)) {
      std::vector<Expr> exprs;
      for (const Value& argument : arguments().positional) exprs.push_back(argument.ToArgument());
      out_->push_back(MakeStatementCall(name, exprs, line_));
      if (!out_->back()) throw ScriptError("T.masked_store needs a buffer, a value, indices and a mask");
    } else if (name == "evaluate" && syntax.parts.size() == 2 && syntax.parts[1].kind == Syntax::Kind::kCall) {
      ReadCall(syntax.parts[1]);
    } else {
      Emit(Evaluate{(name == "evaluate" ? arguments().Required(0) : evaluator_.Evaluate(syntax)).ToExpr()});
    }
  }

  void ReadVectorStore(const Buffer& buffer, const Arguments& arguments) {
    // TVM's helper takes a scalar index for the start of a ramp, and a third argument for the mask.
    Access access = VectorAccess(buffer, arguments);
    const Expr value = arguments.Required(1, "value").ToExpr();
    if (arguments.positional.size() > 2 || access.type().lanes != value->type.lanes)
      throw Unsupported("this form of vstore");
    Emit(Store{std::move(access), value});
  }

  void EmitStore(const Value& place, const Value& value) {
    Access access = place.ToAccess();
    const Type type = access.type();
    Emit(Store{std::move(access), value.ToExpr(type)});
  }

  void ReadAssignment(const Statement& statement) {
    const Syntax& target = statement.parts[0];
    const Syntax& source = statement.parts[1];
    if (!statement.parts[2].is_absent()) return ReadDeclaration(TargetNames(target, 1)[0], statement.parts[2], source);
    if (statement.text != "=") {
      const Value place = evaluator_.Evaluate(target);
      return EmitStore(
          place, ApplyBinary(statement.text.substr(0, statement.text.size() - 1), place, evaluator_.Evaluate(source)));
    }
    if (target.kind == Syntax::Kind::kSubscript)
      return EmitStore(evaluator_.Evaluate(target), evaluator_.Evaluate(source));
    const std::string called = evaluator_.CalledName(source);
    if (called.starts_with("axis.")) return ReadAxes(target, called.substr(5), evaluator_.EvaluateArguments(source));
    if (called == "env_thread") {
      const Arguments arguments = evaluator_.EvaluateArguments(source);
      const Value& dtype = arguments.Optional(1, "dtype");
      const Var var = DefineVar(TargetNames(target, 1)[0], dtype.is_none() ? Type::Int(32) : dtype.ToType().type);
      thread_tags_[var] = arguments.Required(0, "thread_tag").ToText();
      return;
    }
    if (target.kind == Syntax::Kind::kName && ReadBufferDefinition(std::string(target.text), called, source)) return;
    const Value value = evaluator_.Evaluate(source);
    const std::vector<Value> values = target.kind == Syntax::Kind::kSequence ? value.ToItems() : std::vector{value};
    const std::vector<std::string> names = TargetNames(target, values.size());
    for (size_t i = 0; i < names.size(); ++i) {
      if (called == "meta_var") {
        Define(names[i], values[i]);
      } else {
        Assign(names[i], values[i]);
      }
    }
  }

  /// `x = value`, where the value is not a buffer.
  void Assign(const std::string& name, const Value& value) {
    if (value.kind == Kind::kType) {
      const Var var = buffers_.Declare(name, value);
      declared_.insert(var);
      return Define(name, Value::Of(var));
    }
    const bool is_slice = std::ranges::any_of(value.items, [](const Value& item) { return item.kind == Kind::kSlice; });
    const bool is_expr = value.is_number() || value.kind == Kind::kExpr || value.kind == Kind::kScalar ||
                         (value.kind == Kind::kRegion && !is_slice);
    const Value* old = evaluator_.names().Find(name);
    if (old && (old->kind == Kind::kScalar || IsOneCell(*old)) && (is_expr || IsOneCell(value)))
      return EmitStore(*old, value);
    if (!is_expr) return Define(name, value);
    const Expr expr = value.ToExpr();
    // So TVM prints the Bind of a variable that an earlier hint has mentioned.
    const Var known = old && old->kind == Kind::kExpr ? AsVar(old->expr) : nullptr;
    if (declared_.contains(known) && known->type == expr->type) return Emit(Bind{known, expr});
    if (expr->type.is_handle()) return Emit(Bind{DefineVar(name, expr->type, PointeeOf(expr)), expr});
    EmitStore(Value::Of(Kind::kScalar, AllocateScalar(name, expr->type, "local")), Value::Of(expr));
  }

  Buffer AllocateScalar(const std::string& name, Type type, const std::string& scope) {
    Buffer buffer = DefineBuffer({name, type, {IntImm(Type::Int(32), 1)}, {}, nullptr, scope}, Kind::kScalar);
    Emit(AllocBuffer{buffer});
    return buffer;
  }

  /// `x: T.let[type] = value` is a Bind, and `x: type = value` a mutable scalar.
  void ReadDeclaration(const std::string& name, const Syntax& annotation, const Syntax& source) {
    const bool has_type = annotation.kind == Syntax::Kind::kSubscript && annotation.parts.size() == 2;
    const bool is_let = (has_type ? annotation.parts[0] : annotation).text == "let";
    const Value value = evaluator_.Evaluate(source);
    Value type;
    if (is_let && !has_type) {
      type = Value::Of(value.ToExpr()->type, PointeeOf(value.ToExpr()));
    } else {
      type = evaluator_.Evaluate(is_let ? annotation.parts[1] : annotation).ToType();
    }
    if (is_let || type.type.is_handle()) {
      Expr expr = value.is_number() ? value.ToExpr(type.type) : value.ToExpr();
      // The type of a packed call is not printed.
      const auto* call = expr->As<CallNode>();
      if (call && InfoOf(call->builtin).result == ResultRule::kInt32)
        expr = Call(type.type, call->builtin, call->operands, type.pointee);
      return Emit(Bind{DefineVar(name, type.type, type.pointee), expr});
    }
    const Value scalar = Value::Of(Kind::kScalar, AllocateScalar(name, type.type, "local"));
    if (!value.is_none()) EmitStore(scalar, value);
  }

  /// Whether `source` is one of the calls that define a buffer.
  bool ReadBufferDefinition(const std::string& name, const std::string& called, const Syntax& source) {
    if (called.empty()) return ReadView(name, source);
    if (called.ends_with("_scalar")) return ReadScalarDefinition(name, called, evaluator_.EvaluateArguments(source));
    if (called == "match_buffer") {
      ReadMatch(name, evaluator_.EvaluateArguments(source));
      return true;
    }
    const bool names_scope = called == "alloc_local" || called == "alloc_shared";
    if (!names_scope && called != "alloc_buffer" && called != "decl_buffer" && called != "sblock_alloc_buffer" &&
        called != "Buffer") {
      return false;
    }
    const Arguments arguments = evaluator_.EvaluateArguments(source);
    BufferNode fields = buffers_.Read(name, arguments, 0, false);
    if (names_scope) fields.scope = called.substr(6);
    const Value& data = arguments.Optional(2, "data");
    const Buffer buffer = DefineBuffer(std::move(fields));
    const bool allocates = called != "decl_buffer" && called != "Buffer";
    if (!data.is_none() && !(NoteData(buffer, ToPointer(data)) && allocates)) {
      Emit(DeclBuffer{buffer, data_vars_.contains(buffer) ? data_vars_[buffer] : ToPointer(data)});
    } else if (called == "sblock_alloc_buffer") {
      block_->allocations.push_back(buffer);
    } else if (called != "Buffer") {
      Emit(AllocBuffer{buffer, arguments.Keyword("annotations").ToAnnotation().items});
    }
    return true;
  }

  /// Where TVM 0.25 mentions storage before its allocation, it declares the pointer as a variable. Whether `data` is
  /// one.
  bool NoteData(const Buffer& buffer, const Expr& data) {
    const auto* ref = data->As<BufferRefNode>();
    const Var var = ref && data_vars_.contains(ref->buffer) ? data_vars_[ref->buffer] : AsVar(data);
    return declared_.contains(var) && var->type.is_handle() && data_vars_.emplace(buffer, var).second;
  }

  bool ReadScalarDefinition(const std::string& name, const std::string& called, const Arguments& arguments) {
    const Value& dtype = arguments.Optional(0, "dtype");
    const Type type = dtype.is_none() ? Type::Float(32) : dtype.ToType().type;
    const Value& given = arguments.Optional(called == "decl_scalar" ? 2 : 1, "scope");
    const std::string scope = !given.is_none()            ? given.ToText()
                              : called == "shared_scalar" ? "shared"
                              : called == "local_scalar"  ? "local"
                                                          : "global";
    if (called != "decl_scalar") return AllocateScalar(name, type, scope) != nullptr;
    const Value& offset = arguments.Optional(3, "elem_offset");
    BufferNode fields{name, type, {IntImm(Type::Int(32), 1)}, {}, offset.is_none() ? nullptr : offset.ToExpr(), scope};
    Emit(DeclBuffer{DefineBuffer(std::move(fields), Kind::kScalar), arguments.Required(1, "data").ToExpr()});
    return true;
  }

  bool ReadView(const std::string& name, const Syntax& source) {
    if (source.kind != Syntax::Kind::kCall || source.parts[0].kind != Syntax::Kind::kAttribute) return false;
    const std::string_view method = source.parts[0].text;
    if (method != "view" && method != "partition") return false;
    const Buffer parent = evaluator_.Evaluate(source.parts[0].parts[0]).ToRegion().buffer;
    const Buffer view = DefineBuffer(buffers_.ReadView(name, *parent, method, evaluator_.EvaluateArguments(source)));
    Emit(DeclBuffer{view, NoteData(view, BufferData(parent)) ? data_vars_[view] : BufferData(parent)});
    return true;
  }

  void ReadMatch(const std::string& name, Arguments arguments) {
    const Value source = arguments.Required(0, "param");
    if (source.kind == Kind::kExpr && AsVar(source.expr)) {
      const auto param = std::ranges::find(function_.params, AsVar(source.expr), &Param::var);
      if (param == function_.params.end() || !source.expr->type.is_handle()) {
        throw ScriptError("T.match_buffer needs a region, or a handle parameter that is not matched yet");
      }
      *param = {.buffer = DefineBuffer(buffers_.Read(name, arguments, 1, true))};
      return;
    }
    Region region = source.ToRegion();
    if (arguments.Optional(1, "shape").is_none()) {
      Value shape{Kind::kSequence};
      for (const Range& range : region.ranges) shape.items.push_back(Value::Of(range.extent));
      arguments.keywords.emplace_back("shape", shape);
      arguments.keywords.emplace_back("dtype", Value::Of(region.buffer->dtype));
    }
    block_->matches.push_back({DefineBuffer(buffers_.Read(name, arguments, 1, true)), std::move(region)});
  }

  void ReadAxes(const Syntax& target, const std::string& function, const Arguments& arguments) {
    if (block_ == &root_) throw ScriptError("an axis stands outside a block");
    const auto add = [&](const std::string& name, IterKind kind, const Range& domain, const Value& value) {
      const Type type = Promote(domain.extent->type, value.ToExpr()->type);
      const Range typed{Convert(type, domain.min), Convert(type, domain.extent)};
      block_->iters.push_back({DefineVar(name, type), kind, typed, value.ToExpr(type)});
    };
    if (function != "remap") {
      const IterKind kind = function == "spatial" || function == "S"  ? IterKind::kSpatial
                            : function == "reduce" || function == "R" ? IterKind::kReduce
                            : function == "scan"                      ? IterKind::kOrdered
                                                                      : IterKind::kOpaque;
      if (kind == IterKind::kOpaque && function != "opaque") throw ScriptError("there is no T.axis." + function);
      const std::vector<Value> bounds = arguments.Required(0, "dom").ToItems();
      if (bounds.empty() || bounds.size() > 2) throw ScriptError("an axis needs an extent, or a start and a stop");
      return add(TargetNames(target, 1)[0], kind, ReadRange(bounds[0], bounds.size() == 2 ? bounds[1] : Value{}),
                 arguments.Required(1, "binding"));
    }
    const std::string& kinds = arguments.Required(0, "kinds").ToText();
    const std::vector<Value> loops = arguments.Required(1, "bindings").ToItems();
    if (kinds.size() != loops.size() || kinds.find_first_not_of("SR") != std::string::npos) {
      throw ScriptError("T.axis.remap needs one letter, S or R, for each loop variable");
    }
    const std::vector<std::string> names = TargetNames(target, loops.size());
    for (size_t i = 0; i < loops.size(); ++i) {
      const auto loop = loop_ranges_.find(loops[i].ToExpr());
      if (loop == loop_ranges_.end()) throw ScriptError("T.axis.remap needs loop variables");
      add(names[i], kinds[i] == 'S' ? IterKind::kSpatial : IterKind::kReduce, loop->second, loops[i]);
    }
  }

  void ReadFor(const Statement& statement) {
    const Syntax& iterator = statement.parts[1];
    const std::string called = evaluator_.CalledName(iterator);
    const Arguments arguments = called.empty() ? Arguments{} : evaluator_.EvaluateArguments(iterator);
    std::vector<For> loops;
    if (called != "grid") loops.push_back(ReadLoopHeader(called, arguments));
    for (const Value& extent : called == "grid" ? arguments.positional : std::vector<Value>{}) {
      loops.push_back(ReadLoopHeader("serial", {"T.grid", extent.ToItems()}));
    }
    const Evaluator::Names::Scope scope(evaluator_.names());
    const std::vector<std::string> names = TargetNames(statement.parts[0], loops.size());
    for (size_t i = 0; i < loops.size(); ++i) {
      loops[i].var = DefineVar(names[i], loops[i].min->type);
      loop_ranges_[loops[i].var] = {loops[i].min, loops[i].extent};
    }
    depth_ += static_cast<int>(loops.size());
    Stmt body = Body(statement.body);
    depth_ -= static_cast<int>(loops.size());
    for (; !loops.empty(); loops.pop_back()) {
      loops.back().body = body;
      body = MakeStmt(std::move(loops.back()), line_);
    }
    out_->push_back(body);
  }

  /// `target` may be absent.
  void ReadLaunch(const Syntax& call, const Syntax& target, Statements body) {
    const Arguments arguments = evaluator_.EvaluateArguments(call);
    const Value& thread = arguments.Required(0, "thread");
    const Expr extent = arguments.Required(1, "extent").ToExpr();
    const bool is_new = thread.kind == Kind::kString;
    const Var var = is_new ? NewVar(target.is_absent() ? "thread" : TargetNames(target, 1)[0], extent->type)
                           : AsVar(thread.ToExpr());
    if (!var) throw ScriptError("T.launch_thread needs a tag such as \"threadIdx.x\", or a T.env_thread");
    if (!thread_tags_.contains(var)) thread_tags_[var] = is_new ? thread.text : TagFromName(var->name);
    const Evaluator::Names::Scope scope(evaluator_.names());
    if (!target.is_absent()) Define(TargetNames(target, 1)[0], Value::Of(var));
    loop_ranges_[var] = {IntImm(extent->type, 0), extent};
    const Stmt inner = Body(body);
    out_->push_back(MakeLaunch(var, thread_tags_[var], extent, inner, line_));
  }

  void ReadAttr(const Syntax& call, Statements body) {
    const std::string_view key = call.parts.size() == 4 ? call.parts[2].text : "";
    RequireKnownAttr(key);
    const Arguments arguments = evaluator_.EvaluateArguments(call);
    const Value& first = arguments.Optional(0, "node");
    const bool is_dict = first.kind == Kind::kDict && arguments.positional.size() == 1;
    const std::vector<Value> entries =
        is_dict ? first.items : std::vector{arguments.Required(1, "attr_key"), arguments.Required(2, "value")};
    depth_ += static_cast<int>(entries.size() / 2);
    // A fragment's name outlives the attribute that holds its allocation.
    Stmt stmt = key.starts_with("fragment_") ? Unscoped(body) : Body(body);
    depth_ -= static_cast<int>(entries.size() / 2);
    const Annotation node = (is_dict || first.reducer ? Value::Int(0) : first).ToAnnotation();
    for (size_t i = entries.size(); i > 0; i -= 2)
      stmt = MakeAttr({entries[i - 2].ToText(), node, entries[i - 1].ToExpr(), stmt, {}, first.reducer}, line_);
    out_->push_back(stmt);
  }

  void ReadWith(const Statement& statement) {
    const Syntax& context = statement.parts[0];
    const std::string called = evaluator_.CalledName(context);
    if (called == "attr") return ReadAttr(context, statement.body);
    if (called == "launch_thread") return ReadLaunch(context, statement.parts[1], statement.body);
    if (called == "init") {
      if (block_ == &root_ || block_->init) throw ScriptError("T.init stands once in a block");
      block_->init = Body(statement.body);
      return;
    }
    if (called.empty()) throw ScriptError("expected T.sblock(), T.init() or T.attr() after 'with'");
    if (called != "sblock" && called != "block") throw Unsupported("the statement T." + called);
    const Value name = evaluator_.EvaluateArguments(context).Optional(0, "name");
    Block block{name.is_none() ? "" : name.ToText()};
    Block* outer = std::exchange(block_, &block);
    block.body = Body(statement.body);
    block_ = outer;
    Emit(std::move(block));
  }

  Evaluator& evaluator_;
  Function& function_;
  BufferReader buffers_;
  Block root_{"root"};
  Block* block_ = &root_;
  std::vector<Stmt>* out_ = nullptr;
  std::unordered_map<Expr, Range> loop_ranges_;
  std::unordered_map<Var, std::string> thread_tags_;
  /// By `x = T.int32()` and the like.
  std::unordered_set<Var> declared_;
  DataVars data_vars_;
  int line_;
  int depth_ = 0;
};

}  // namespace

Function ReadFunction(const Statement& def, Evaluator& evaluator) {
  Function function{std::string(def.text)};
  std::optional<FunctionReader> reader;
  try {
    const Arguments options =
        def.parts[0].kind == Syntax::Kind::kCall ? evaluator.EvaluateArguments(def.parts[0]) : Arguments{};
    if (options.Keyword("private").integer == 0) {
      function.attrs.emplace_back("global_symbol", Value::Text(Kind::kString, function.name).ToAnnotation());
    }
    if (options.Keyword("s_tir").integer != 0) function.attrs.emplace_back("s_tir", Value::Bool(true).ToAnnotation());
    reader.emplace(def, evaluator, function).Read(def);
  } catch (const ScriptError& error) {
    throw InputError(evaluator.file(), reader ? reader->line() : def.line, error.what());
  } catch (const Unsupported& construct) {
    function.unsupported = fmt::format("{} (line {})", construct.what(), reader ? reader->line() : def.line);
  }
  return function;
}

}  // namespace tircheck::ir::script
