#include "ir/module.h"

#include <algorithm>

#include "ir/visitor.h"

namespace tircheck::ir {
namespace {

constexpr std::string_view kDialect = "tircheck.dialect";

}  // namespace

int64_t Function::IntAttr(std::string_view key) const {
  const Annotation* attr = ir::Find(attrs, key);
  return attr && attr->value ? AsInt(attr->value).value_or(0) : 0;
}

Dialect Function::dialect() const {
  return static_cast<Dialect>(std::clamp<int64_t>(IntAttr(kDialect), 0, static_cast<int>(Dialect::kTileLangThreads)));
}

void Function::set_dialect(Dialect dialect) {
  std::erase_if(attrs, [](const auto& attr) { return attr.first == kDialect; });
  attrs.emplace_back(std::string(kDialect),
                     Annotation{Annotation::Kind::kInt, IntImm(Type::Int(64), static_cast<int>(dialect))});
}

std::string Function::global_symbol() const {
  const Annotation* attr = ir::Find(attrs, "global_symbol");
  const auto* text = attr && attr->value ? attr->value->As<StringImmNode>() : nullptr;
  return text ? text->value : "";
}

const Function* Module::Find(std::string_view name) const {
  // Those that come from TVM are in order, and may be thousands.
  size_t middle = 0;
  for (size_t low = 0, high = functions.size(); low < high;
       functions[middle].name < name ? low = middle + 1 : high = middle) {
    middle = (low + high) / 2;
    if (functions[middle].name == name) return &functions[middle];
  }
  for (const Function& function : functions) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

const Function* Module::FindSymbol(std::string_view symbol) const {
  for (const Function& function : functions) {
    const std::string own = function.global_symbol();
    if (!own.empty() && (own == symbol || own == "__tvm_ffi_" + std::string(symbol))) return &function;
  }
  return nullptr;
}

const Function* Module::FindCallee(const CallNode& call) const {
  if (call.builtin == Builtin::kFunction) return Find(call.callee);
  const bool by_symbol = call.builtin == Builtin::kCallExtern || call.builtin == Builtin::kCallPureExtern ||
                         (call.builtin >= Builtin::kCallPacked && call.builtin <= Builtin::kCallKernel);
  const auto* symbol = by_symbol && !call.operands.empty() ? call.operands[0]->As<StringImmNode>() : nullptr;
  return symbol ? FindSymbol(symbol->value) : nullptr;
}

std::vector<const Function*> Module::Reach(const Function& entry) const {
  std::vector<const Function*> found = {&entry};
  for (size_t i = 0; i < found.size() && functions.size() > 1; ++i) {
    if (!found[i]->body) continue;
    ForEachExpr(found[i]->body, [&](const Expr& expr) {
      const auto* call = expr->As<CallNode>();
      const Function* callee = call ? FindCallee(*call) : nullptr;
      if (callee && !std::ranges::contains(found, callee)) found.push_back(callee);
    });
  }
  return found;
}

std::string Module::Place(int line) const { return line > 0 ? source + ":" + std::to_string(line) : source; }

}  // namespace tircheck::ir
