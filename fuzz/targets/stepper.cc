#include "fuzz/targets/stepper.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include "ir/graph/writer.h"
#include "ir/print.h"
#include "worker/python_command.h"

namespace tircheck::fuzz {
namespace {

constexpr double kSecondsToStart = 120;
/// TVM's memory grows with use, so the child then forks a fresh copy of itself.
constexpr int kCasesInOneProcess = 2000;

}  // namespace

Stepper::Stepper(const Setup& setup, std::string function)
    : python_(setup.python), function_(std::move(function)), memory_(memfd_create("unused", MFD_CLOEXEC)) {
  Launch();
}

void Stepper::Launch() {
  child_.emplace(worker::PythonCommand(python_, worker::Script::kStepper), memory_);
  report::FieldWriter request;
  request("function", function_);
  const worker::Reply reply = child_->Ask(request.Finish(), kSecondsToStart);
  if (reply.state != worker::Reply::State::kAnswered)
    throw InputError(fmt::format("{} cannot import TVM ({}); name a Python that can", python_, reply.text));
  const rapidjson::Document answer = report::ParseJson(reply.text, python_);
  const report::FieldReader field(answer, python_);
  if (field.Has("error")) throw InputError(field.Get<std::string>("error"));
  field("version", offer_.version);
  field("pipeline", offer_.pipeline);
  field("device_steps", offer_.device_steps);
  field("passes", offer_.passes);
}

std::vector<StepResult> Stepper::Take(const std::optional<Start>& start, const std::vector<std::string>& steps,
                                      const std::vector<int64_t>& shown, double seconds) {
  report::FieldWriter request;
  if (start) {
    if (++cases_ % kCasesInOneProcess == 0 && child_->is_alive()) child_->Ask("{}", kSecondsToStart);
    if (!child_->is_alive()) Launch();
    std::string json;
    try {
      if (!start->parses && ir::graph::CanWriteFor(offer_.version))
        json = ir::graph::WriteJson(start->given.program.functions[0]);
    } catch (const Unsupported&) {
      json.clear();
    }
    request(json.empty() ? "script" : "json", json.empty() ? ir::PrintModule(start->given.program) : json);
    request("config", start->given.config);
  }
  request("steps", steps);
  request("shown", shown);
  request("seconds", seconds);
  const worker::Reply reply = child_->Ask(request.Finish(), 10 * seconds + kSecondsToStart);
  if (reply.state != worker::Reply::State::kAnswered) throw InputError("lost the process that runs TVM: " + reply.text);
  std::vector<StepResult> results;
  for (size_t first = 0, end = 0; (end = reply.text.find('\t', first)) != std::string::npos; first = end + 1) {
    using enum StepResult::State;
    const auto state = static_cast<StepResult::State>(reply.text[first++]);
    const bool is_shown = (state == kChanged || state == kSame) && end > first;
    results.push_back({is_shown ? kShown : state, reply.text.substr(first, end - first), state != kSame});
  }
  return results;
}

}  // namespace tircheck::fuzz
