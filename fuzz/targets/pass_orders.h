// Which of TVM's passes to run on a program, and in which order. A pass is only ever given what it could meet in
// one of TVM's own pipelines: those that change the form of a program keep their places.
#pragma once

#include "fuzz/targets/stepper.h"

namespace tircheck::fuzz {

/// "UnrollLoop" for `tirx.transform.UnrollLoop()`, "split" for `sch.split(...)`, "function" for `module:function`.
std::string PassOf(const std::string& step);
inline bool IsPrimitive(const std::string& step) { return step.starts_with("sch."); }
/// Whether later passes can do without it.
bool IsOptimization(const std::string& step);

/// Most of the default pipeline, with optimizations dropped and added. With no chooser, all of it.
std::vector<std::string> DrawPipeline(Chooser* choose, const Offer& offer, const ir::Function& function);
/// The passes that must come before that step. One that is in no pipeline comes after FlattenBuffer.
std::vector<std::string> StepsBefore(const std::string& step, const Offer& offer, const ir::Function& function);
/// Options for a PassContext, as JSON.
std::string DrawConfig(Chooser& choose);

/// Where a pass stands in the default pipeline.
enum class Phase : uint8_t { kBlocks, kLoops, kThreads };
Phase PhaseOf(const std::string& step, const Offer& offer);

}  // namespace tircheck::fuzz
