#include "opt/opt.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/error.h"
#include "ir/print.h"
#include "ir/text.h"
#include "ir/well_formed.h"
#include "opt/registry.h"
#include "passes/refusal.h"
#include "smt/fresh_start.h"
#include "verifier/check.h"

namespace tircheck::opt {
namespace {

using passes::Refusal;

const Entry& EntryOf(const Step& step) {
  const auto entry = std::ranges::find(Registry(), step.pass, &Entry::name);
  if (entry != Registry().end()) return *entry;
  throw InputError(fmt::format("there is no pass {}; the passes are {}", step.pass,
                               Join(Registry(), ", ", [](const Entry& known) { return known.name; })));
}

bool HasSameSignature(const ir::Function& a, const ir::Function& b) {
  return std::ranges::equal(a.params, b.params, [](const ir::Param& x, const ir::Param& y) {
    return x.var == y.var && x.buffer == y.buffer;
  });
}

void RequireCallable(const ir::Module& module, const ir::Function& was, const ir::Function& is) {
  for (const ir::Function& caller : module.functions) {
    if (std::ranges::contains(ir::Inspect(module, caller).callees, &was))
      throw Refusal(fmt::format("the signature of {} would change, and {} calls it", was.name, caller.name));
  }
  const std::vector<ir::Var> free_vars = ir::Inspect(module, was).free_vars;
  for (const ir::Var& var : ir::Inspect(module, is).free_vars) {
    if (!std::ranges::contains(free_vars, var)) throw Refusal("no parameter would give the size " + var->name);
  }
}

}  // namespace

std::string ListPasses() {
  return Join(Registry(), "\n", [](const Entry& entry) { return fmt::format("  {}{}", entry.name, entry.form); });
}

void RequireKnown(const Step& step) {
  const Entry& entry = EntryOf(step);
  if (entry.accepts(step)) return;
  throw InputError(entry.form.empty() ? step.pass + " takes no arguments"
                                      : fmt::format("expected {}{}", entry.name, entry.form));
}

Transformed Transform(const ir::Module& module, const Step& step, Options options) {
  RequireKnown(step);
  if (module.fixes_vscale) throw Unsupported("scalable vectors in a program that is to be printed");
  if (!options.function.empty() && !module.Find(options.function))
    throw InputError(fmt::format("{} has no function {}", module.source, options.function));
  for (const ir::Function& function : module.functions) {
    if (!function.body) throw Unsupported(function.unsupported);
    if (const auto defect = ir::Inspect(module, function).defect)
      throw Refusal(defect->message, defect->stmt ? defect->stmt->line : 0);
  }
  options.pass = step.pass;
  options.allows_unused |= module.functions.size() > 1;
  Transformed result{module, std::move(options)};
  result.module.source = fmt::format("{} after {}", module.source, step.pass);
  std::vector<std::string> absences;
  size_t chosen = 0;
  for (size_t i = 0; i < module.functions.size(); ++i) {
    const ir::Function& was = module.functions[i];
    if (!result.options.function.empty() && was.name != result.options.function) continue;
    ++chosen;
    smt::StartAfresh();
    try {
      const ir::Function& is = result.module.functions[i] = EntryOf(step).transform(was, step, result.options);
      if (HasSameSignature(was, is)) continue;
      RequireCallable(module, was, is);
      result.changes_signature = true;
    } catch (const Absent& absent) {
      absences.emplace_back(absent.what());
    }
  }
  if (absences.size() == chosen && chosen > 0) throw InputError(fmt::format("{}: {}", step.pass, Join(absences, "; ")));
  return result;
}

Result Apply(const ir::Module& module, const Step& step, const Options& options) {
  try {
    Transformed transformed = Transform(module, step, options);
    Result result{check(module, transformed.module, transformed.options)};
    if (result.verdict.status != Verdict::Status::kRefuted) result.module = std::move(transformed.module);
    return result;
  } catch (const Refusal& refusal) {
    return {{.status = Verdict::Status::kInvalid,
             .reason = fmt::format("{} refuses {}: {}", step.pass, module.Place(refusal.line), refusal.what())}};
  }
}

}  // namespace tircheck::opt
