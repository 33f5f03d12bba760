#include "gate/pass_watcher.h"

#include <utility>

#include "verifier/contract.h"

namespace tircheck::gate {
namespace {

bool Synchronizes(const Step& step) { return verifier::ContractOf(step.pass, "").synchronizes; }

}  // namespace

void PassWatcher::Enter(const std::string& pass, Terms terms, const void* module,
                        const std::function<SnapshotPtr()>& take) {
  Frame* outer = open_.empty() ? nullptr : &open_.back();
  // A Sequential runs nothing between two of its passes, though an instrument may run one on another module.
  const bool is_next = outer && outer->step.pass == "sequential" && outer->latest_address == module;
  SnapshotPtr before = is_next ? outer->latest : take();
  if (outer) {
    const bool continues = before->HasSameFunctions(*outer->latest);
    outer->is_chain &= continues;
    if (continues) before = outer->latest;
  }
  Step step{.pass = pass, .before = before, .terms = std::move(terms)};
  for (const Frame& frame : open_) step.within.push_back(frame.step.pass);
  open_.push_back({std::move(step), before, module});
}

void PassWatcher::Leave(const void* module, const SnapshotPtr& result) {
  // The watching may have begun inside a pass.
  if (open_.empty()) return;
  auto [step, latest, latest_address, is_chain] = std::move(open_.back());
  open_.pop_back();
  const bool ends_there = result->HasSameFunctions(*latest);
  step.after = ends_there ? latest : result;
  if (!open_.empty()) {
    open_.back().latest = step.after;
    open_.back().latest_address = module;
  }
  // It parts the host's functions from the device's, and so drops kernels that are still launched.
  if (verifier::PlainName(step.pass) == "Filter") return;
  if (!step.terms.empty() || verifier::ContractOf(step.pass, "").has_place()) {
    // The contract is the whole pass's. Between its helpers, the program may be half made.
    step.inner.clear();
  } else if (is_chain && ends_there && !step.inner.empty()) {
    return Dissolve(std::move(step));
  }
  Add(std::move(step));
}

void PassWatcher::Unwind(size_t depth) {
  while (open_.size() > depth) {
    Step step = std::move(open_.back().step);
    open_.pop_back();
    if (!open_.empty()) open_.back().is_chain = false;
    if (step.terms.empty() && !verifier::ContractOf(step.pass, "").has_place()) Dissolve(std::move(step));
  }
}

std::vector<Step> PassWatcher::Take(bool is_last) {
  std::vector<Step> steps = std::exchange(done_, {});
  if (!is_last && !steps.empty() && Synchronizes(steps.back())) {
    done_.push_back(std::move(steps.back()));
    steps.pop_back();
  }
  steps.insert_range(steps.begin(), std::exchange(schedules_, {}));
  return steps;
}

void PassWatcher::Add(Step step) {
  std::vector<Step>& steps = open_.empty() ? done_ : open_.back().step.inner;
  // Each ThreadSync serves one kind of memory, so only the end of a run of them owes freedom from races.
  if (!steps.empty() && Synchronizes(step) && Synchronizes(steps.back()) &&
      steps.back().after->HasSameFunctions(*step.before)) {
    steps.back().after = step.after;
  } else {
    steps.push_back(std::move(step));
  }
}

void PassWatcher::Dissolve(Step step) {
  for (Step& inner : step.inner) Add(std::move(inner));
}

}  // namespace tircheck::gate
