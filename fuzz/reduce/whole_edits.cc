// A size or a type stands in many places that must change together, and those are easiest to find in the text.
#include <algorithm>
#include <cctype>
#include <set>

#include "fuzz/reduce/edits.h"
#include "fuzz/traits.h"
#include "ir/error.h"
#include "ir/print.h"
#include "ir/read.h"
#include "ir/rewriter.h"
#include "ir/visitor.h"
#include "passes/passes.h"

namespace tircheck::fuzz {
namespace {

/// Passes each name and each number through `change`.
std::string MapWords(const std::string& text, const std::function<std::string(const std::string&)>& change) {
  std::string result;
  for (size_t first = 0, end = 0; first < text.size(); first = end) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(text[first])) != 0;
    const auto continues = [&](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (is_number && c == '.');
    };
    while (end < text.size() && continues(text[end])) ++end;
    result += end > first ? change(text.substr(first, end - first)) : std::string(1, text[end++]);
  }
  return result;
}

std::optional<int64_t> WholeNumber(const std::string& word) {
  if (word.empty() || word.size() > 18 || word.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  return std::stoll(word);
}

void AddTextEdits(const Case& given, std::vector<Case>& cases) {
  const std::string text = ir::PrintModule(given.program);
  const auto add = [&](const std::function<std::string(const std::string&)>& change) {
    try {
      cases.push_back({ir::ParseModule(MapWords(text, change), given.program.source), given.steps, given.config});
    } catch (const InputError&) {
      return;
    }
  };
  std::set<int64_t, std::greater<>> numbers;
  std::set<std::string> types;
  MapWords(text, [&](const std::string& word) {
    if (WholeNumber(word) > 1) numbers.insert(*WholeNumber(word));
    if (const auto type = word.find("int") <= 1 || word.find("float") <= 1 ? ir::ParseType(word) : std::nullopt;
        type && type->is_scalar())
      types.insert(word);
    return word;
  });
  for (const std::string& type : types) {
    for (const std::string plain : {"int32", "float32"}) {
      if (type == plain || type == "int32") continue;
      add([&](const std::string& word) {
        const bool is_fraction = plain == "int32" && type.find("float") <= 1 && word.find('.') != std::string::npos;
        if (is_fraction)
          return std::to_string(
              std::max<int64_t>(WholeNumber(word.substr(0, word.find('.'))).value_or(1), word == "0.0" ? 0 : 1));
        return word == type || word.starts_with(type + "x") ? plain + word.substr(type.size()) : word;
      });
    }
  }
  for (const int64_t number : numbers) {
    for (const int64_t smaller : std::set<int64_t>{1, 2, 3, number / 2, number - 1}) {
      if (smaller >= number) continue;
      add([&](const std::string& word) { return WholeNumber(word) == number ? std::to_string(smaller) : word; });
      // A padded size follows its original.
      add([&](const std::string& word) {
        return WholeNumber(word) >= number ? std::to_string(*WholeNumber(word) - number + smaller) : word;
      });
    }
  }
}

/// Gives a buffer a plainer layout: without its strides and scope, or without one axis.
class Reshaper : public ir::Rewriter {
 public:
  Reshaper(ir::Buffer buffer, int axis, bool has_threads) : old_(std::move(buffer)), axis_(axis) {
    ir::BufferNode node = *old_;
    node.strides.clear();
    // In a kernel the scope says who shares it.
    if (node.scope == "local" && !has_threads) node.scope = "global";
    Drop(node.shape);
    if (node.shape.empty() && ir::AsInt(node.elem_offset) == 0) node.elem_offset = ir::IntImm(node.index_type(), 0);
    new_ = ir::NewBuffer(node);
  }

  Case Apply(const Case& given) {
    Case made = WithBody(given, RewriteStmt(given.program.functions[0].body));
    for (ir::Param& param : made.program.functions[0].params) Swap(param.buffer);
    return made;
  }

  ir::Access RewriteAccess(const ir::Access& access, ir::AccessUse use) override {
    ir::Access result = Rewriter::RewriteAccess(access, use);
    if (Swap(result.buffer)) Drop(result.indices);
    return result;
  }
  ir::Region RewriteRegion(const ir::Region& region) override {
    ir::Region result = Rewriter::RewriteRegion(region);
    if (Swap(result.buffer)) Drop(result.ranges);
    return result;
  }
  ir::Stmt RewriteStmt(const ir::Stmt& stmt) override {
    ir::StmtNode::Variant node = Rewriter::RewriteStmt(stmt)->node;
    if (auto* allocation = std::get_if<ir::AllocBuffer>(&node)) Swap(allocation->buffer);
    if (auto* block = std::get_if<ir::Block>(&node)) std::ranges::replace(block->allocations, old_, new_);
    return ir::MakeStmt(std::move(node));
  }

 private:
  bool Swap(ir::Buffer& buffer) const { return buffer == old_ && (buffer = new_); }
  void Drop(auto& items) const {
    if (axis_ >= 0) items.erase(items.begin() + axis_);
  }

  ir::Buffer old_;
  ir::Buffer new_;
  int axis_;
};

/// Takes the definition of a buffer away, or with none given the hints of every block.
class Remover : public ir::Rewriter {
 public:
  explicit Remover(ir::Buffer buffer) : buffer_(std::move(buffer)) {}

  ir::Stmt RewriteStmt(const ir::Stmt& stmt) override {
    ir::StmtNode::Variant node = Rewriter::RewriteStmt(stmt)->node;
    if (const auto* allocation = stmt->As<ir::AllocBuffer>(); allocation && allocation->buffer == buffer_)
      return ir::MakeSeq({});
    if (auto* block = std::get_if<ir::Block>(&node)) {
      std::erase(block->allocations, buffer_);
      if (!buffer_) block->reads = block->writes = std::nullopt;
    }
    return ir::MakeStmt(std::move(node));
  }

 private:
  ir::Buffer buffer_;
};

}  // namespace

std::vector<Case> WholeEdits(const Case& given) {
  const ir::Function& function = given.program.functions[0];
  std::vector<Case> cases{WithBody(given, Remover(nullptr).RewriteStmt(function.body))};
  std::vector<ir::Buffer> buffers;
  const bool has_threads = HasThreads(function.body, true);
  ir::ForEachStmt(function.body, [&](const ir::Stmt& stmt) {
    if (const auto* allocation = stmt->As<ir::AllocBuffer>()) buffers.push_back(allocation->buffer);
    if (const auto* block = stmt->As<ir::Block>())
      buffers.insert(buffers.end(), block->allocations.begin(), block->allocations.end());
  });
  // As a parameter it needs neither its producer nor its consumer.
  for (const ir::Buffer& buffer : buffers) {
    // The layout of a parameter is part of the signature.
    const auto moves = [](const std::string& step) { return step.starts_with("sch.transform_layout("); };
    if (buffer->scope != "global" || std::ranges::any_of(given.steps, moves)) continue;
    cases.push_back(WithBody(given, Remover(buffer).RewriteStmt(function.body)));
    cases.back().program.functions[0].params.push_back({nullptr, buffer});
  }
  std::vector<ir::Var> symbols;
  for (size_t i = 0; i < function.params.size(); ++i) {
    std::vector<ir::Param>& params = cases.emplace_back(given).program.functions[0].params;
    params.erase(params.begin() + static_cast<ptrdiff_t>(i));
    const ir::Param& param = function.params[i];
    if (param.buffer) buffers.push_back(param.buffer);
    for (const ir::Expr& expr : param.buffer ? param.buffer->shape : std::vector<ir::Expr>{param.var}) {
      if (ir::AsVar(expr) && expr->type.is_signed() && !std::ranges::contains(symbols, ir::AsVar(expr)))
        symbols.push_back(ir::AsVar(expr));
    }
  }
  for (const ir::Var& symbol : symbols) {
    for (const int value : {1, 2, 3, 5, 8}) {
      try {
        cases.push_back(
            {{given.program.source, {passes::Specialize(function, {{symbol, ir::IntImm(symbol->type, value)}})}},
             given.steps,
             given.config});
      } catch (const passes::Refusal&) {
        break;
      }
    }
  }
  for (const ir::Buffer& buffer : buffers) {
    for (int axis = -1; axis < std::ssize(buffer->shape) && (axis < 0 || buffer->shape.size() > 1); ++axis)
      cases.push_back(Reshaper(buffer, axis, has_threads).Apply(given));
  }
  AddTextEdits(given, cases);
  return cases;
}

}  // namespace tircheck::fuzz
