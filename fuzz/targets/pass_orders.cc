#include "fuzz/targets/pass_orders.h"

#include <fmt/core.h>

#include "fuzz/traits.h"
#include "ir/text.h"
#include "ir/visitor.h"

namespace tircheck::fuzz {
namespace {

using Steps = std::vector<std::string>;

/// They may run anywhere between FlattenBuffer and ThreadSync.
const Steps kMovable{"tirx.transform.StmtSimplify",
                     "tirx.transform.RemoveNoOp",
                     "tirx.transform.UnrollLoop",
                     "tirx.transform.CommonSubexprElim",
                     "s_tir.transform.HoistIfThenElse",
                     "s_tir.transform.HoistExpression",
                     "s_tir.transform.LoopPartition",
                     "s_tir.transform.RewriteUnsafeSelect",
                     "s_tir.transform.RenormalizeSplitPattern",
                     "tirx.transform.ConvertSSA"};

bool IsAmong(const std::string& step, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, PassOf(step));
}

Steps::const_iterator Find(const Steps& steps, std::string_view pass) { return std::ranges::find(steps, pass, PassOf); }

struct Form {
  bool has_blocks = false;
  bool has_threads = false;
};

Form FormOf(const ir::Function& function) {
  Form form{.has_threads = HasThreads(function.body, false)};
  ir::ForEachStmt(function.body, [&](const ir::Stmt& stmt) {
    const auto* loop = stmt->As<ir::For>();
    // LowerOpaqueBlock also turns a loop's binding and pragmas into attributes.
    form.has_blocks |= stmt->As<ir::Block>() ||
                       (loop && !loop->is_launch && (!loop->thread_tag.empty() || !loop->annotations.empty())) ||
                       stmt->As<ir::Break>() || stmt->As<ir::Continue>();
  });
  return form;
}

Steps DefaultPipeline(const Offer& offer, Form form) {
  Steps steps{fmt::format(R"(tirx.transform.BindTarget(Target({}, host="llvm")))",
                          form.has_threads ? R"({"kind": "cuda", "arch": "sm_80"})" : R"("llvm")")};
  steps.insert(steps.end(), offer.pipeline.begin(), offer.pipeline.end());
  if (form.has_threads) steps.insert(steps.end(), offer.device_steps.begin(), offer.device_steps.end());
  return steps;
}

}  // namespace

std::string PassOf(const std::string& step) {
  const std::string callee = step.substr(0, step.find('('));
  return callee.substr(callee.find_last_of(".:") + 1);
}

bool IsOptimization(const std::string& step) {
  return std::ranges::contains(kMovable, PassOf(step), PassOf) ||
         IsAmong(step, {"NarrowDataType", "StorageRewrite", "CompactBufferAllocation"});
}

std::vector<std::string> DrawPipeline(Chooser* choose, const Offer& offer, const ir::Function& function) {
  const Form form = FormOf(function);
  Steps steps = DefaultPipeline(offer, form);
  if (!choose) return steps;
  if (!form.has_blocks && !form.has_threads && choose->OneIn(4)) {
    // As in the `tirx` pipeline, which leaves loops their starts and steps.
    Steps rest{"tirx.transform.StmtSimplify()", "tirx.transform.NarrowDataType(32)", "tirx.transform.VectorizeLoop()",
               "tirx.transform.UnrollLoop()", "tirx.transform.CommonSubexprElim()"};
    choose->Shuffle(rest);
    rest.insert(rest.begin(), {steps[0], "tirx.transform.FlattenBuffer()"});
    return rest;
  }
  // The packed ABI makes a program several times as large, and as slow to judge.
  if (!choose->OneIn(5)) steps.erase(Find(steps, "SplitHostDevice"), steps.end());
  if (choose->OneIn(2)) return steps;
  std::erase_if(steps, [&](const std::string& step) { return IsOptimization(step) && choose->OneIn(3); });
  for (int extra = choose->Below(4); extra > 0; --extra) {
    const auto first = Find(steps, "FlattenBuffer");
    const auto end = Find(steps, "ThreadSync");
    const std::string pass = choose->OneOf(kMovable);
    if (first < end && std::ranges::contains(offer.passes, pass))
      steps.insert(first + 1 + choose->Below(end - first), pass + "()");
  }
  return steps;
}

std::vector<std::string> StepsBefore(const std::string& step, const Offer& offer, const ir::Function& function) {
  const Form form = FormOf(function);
  Steps steps = DefaultPipeline(offer, form);
  const std::string callee = step.substr(0, step.find('(') + 1);
  auto end =
      std::ranges::find_if(std::as_const(steps), [&](const std::string& known) { return known.starts_with(callee); });
  if (end == steps.end()) end = std::min(Find(steps, "FlattenBuffer"), end - 1) + 1;
  steps.erase(end, steps.end());
  if (const auto first = Find(steps, "CanonicalizeLoop"), last = Find(steps, "FlattenBuffer");
      !form.has_blocks && first < last)
    steps.erase(first + 1, last);
  std::erase_if(steps, IsOptimization);
  return steps;
}

std::string DrawConfig(Chooser& choose) {
  Steps entries;
  const auto offer = [&](const char* key, const std::string& value) {
    if (choose.OneIn(4)) entries.push_back(fmt::format(R"("{}": {})", key, value));
  };
  offer("tirx.StmtSimplify", fmt::format(R"({{"{}": true}})", choose.OneOf({"transitively_prove_inequalities",
                                                                            "convert_boolean_to_and_of_ors",
                                                                            "apply_constraints_to_boolean_branches"})));
  offer("s_tir.LoopPartition", R"({"partition_const_loop": true})");
  offer("tirx.UnrollLoop", choose.OneOf({R"({"auto_max_step": 16})", R"({"unroll_local_access": 1})"}));
  offer("s_tir.InjectDoubleBuffer", fmt::format(R"({{"split_loop": {}}})", choose.OneOf({0, 2})));
  offer("s_tir.HoistIfThenElse", R"({"support_block_scope_hoisting": true})");
  offer("tirx.merge_static_smem", "true");
  return "{" + Join(entries) + "}";
}

Phase PhaseOf(const std::string& step, const Offer& offer) {
  const Steps& steps = offer.pipeline;
  const auto place = std::ranges::find_if(
      steps, [&](const std::string& known) { return known.starts_with(step.substr(0, step.find('(') + 1)); });
  if (place < Find(steps, "FlattenBuffer")) return Phase::kBlocks;
  return place >= Find(steps, "ThreadSync") && place <= Find(steps, "SplitHostDevice") && place != steps.end()
             ? Phase::kThreads
             : Phase::kLoops;
}

}  // namespace tircheck::fuzz
