#include "verifier/subject.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "ir/equal.h"
#include "ir/error.h"
#include "ir/print.h"
#include "ir/spans.h"
#include "ir/text.h"
#include "ir/threads.h"
#include "ir/visitor.h"

namespace tircheck::verifier {

Subject::Subject(const ir::Module& source, const ir::Function& function)
    : module(source), entry(function), functions(source.Reach(function)) {
  for (const ir::Function* each : functions) {
    const ir::Function& next = *each;
    if (!next.body) throw Unsupported(fmt::format("{}, in {}", next.unsupported, module.source));
    ir::ForEachStmt(next.body, [&](const ir::Stmt& stmt) {
      const auto* loop = stmt->As<ir::For>();
      if (loop && loop->kind == ir::ForKind::kThreadBinding) ir::AxisOf(loop->thread_tag);
    });
    ir::Inspection inspection = ir::Inspect(module, next);
    if (inspection.defect && inspection.defect->is_tolerated) {
      throw Unsupported(fmt::format("a program where {}, in {}", inspection.defect->message, module.source));
    }
    if (!defect) defect = std::move(inspection.defect);
    free_vars.insert(free_vars.end(), inspection.free_vars.begin(), inspection.free_vars.end());
  }
}

Scene Subject::SceneOf(const ir::StmtNode* stmt, std::string story) const {
  const int line = stmt ? stmt->line : 0;
  return {module.Place(line), stmt ? ir::Headline(*stmt) : "", std::move(story), ir::SpanOfLine(line), stmt};
}

Scene Subject::SceneOf(const interpreter::Moment& moment, const std::string& ending) const {
  constexpr size_t kMostReads = 4;
  std::vector<std::string> clauses;
  for (const interpreter::Read& read : moment.reads) {
    std::string clause = fmt::format("reads {}, which is {}", read.place, read.value);
    if (clauses.size() < kMostReads && std::ranges::find(clauses, clause) == clauses.end())
      clauses.push_back(std::move(clause));
  }
  if (!ending.empty()) clauses.push_back(ending);
  const std::string loops =
      Join(moment.loops, ", ", [](const auto& loop) { return fmt::format("{} = {}", loop.first, loop.second); });
  const bool is_sentence = !clauses.empty() && clauses[0].substr(0, clauses[0].find(' ')).ends_with('s');
  return SceneOf(moment.stmt, loops +
                                  (loops.empty() || clauses.empty() ? ""
                                   : is_sentence                    ? " "
                                                                    : ": ") +
                                  Join(clauses, "; "));
}

std::optional<Scene> Subject::RivalOf(const interpreter::Fault& fault) const {
  return fault.rival_story.empty() ? std::nullopt : std::optional(SceneOf(fault.rival, fault.rival_story));
}

std::vector<const ir::Function*> EntriesOf(const ir::Module& module) {
  std::unordered_set<const ir::Function*> called;
  const auto is_inner = [](const ir::Function& f) { return f.global_symbol().empty() || f.is_kernel(); };
  const bool has_private = std::ranges::any_of(module.functions, is_inner);
  for (const ir::Function& function : module.functions) {
    if (!function.body || !has_private || module.functions.size() == 1) continue;
    for (const ir::Function* callee : ir::Inspect(module, function).callees) {
      if (callee != &function) called.insert(callee);
    }
  }
  std::vector<const ir::Function*> entries;
  for (const ir::Function& function : module.functions) {
    if (!called.contains(&function) || !is_inner(function)) entries.push_back(&function);
  }
  return entries;
}

const ir::Function& ChooseFunction(const ir::Module& module, const std::string& name, std::string_view option) {
  const std::vector<const ir::Function*> entries = EntriesOf(module);
  if (name.empty() && entries.size() == 1) return *entries[0];
  if (const ir::Function* function = module.Find(name.empty() ? "main" : name)) return *function;
  throw InputError(fmt::format("{}: choose one of {} with {}", module.source,
                               Join(module.functions, ", ", [](const ir::Function& f) { return f.name; }), option));
}

const ir::Function* CounterpartOf(const ir::Module& before, const ir::Function& function, const ir::Module& after) {
  if (const ir::Function* namesake = after.Find(function.name)) return namesake;
  const std::string symbol = function.global_symbol();
  const ir::Function* copy = nullptr;
  for (const ir::Function& other : after.functions) {
    if (before.Find(other.name)) continue;
    if (!symbol.empty() && other.global_symbol() == symbol) return &other;
    if (!copy && function.body && other.body && ir::Identical(function, other)) copy = &other;
  }
  return copy;
}

}  // namespace tircheck::verifier
