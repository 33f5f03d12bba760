#include "backends/workers.h"

#include <fmt/core.h>

#include <algorithm>

#include "worker/python_command.h"

namespace tircheck::backends {
namespace {

using report::FieldReader;
using report::FieldWriter;
using worker::Reply;

constexpr double kSecondsToStart = 120;
constexpr const char* kReply = "a child's reply";

Reply Ask(worker::Child& child, const std::string& action, FieldWriter request, double seconds) {
  seconds = std::min(seconds, 1e8);
  request("do", action);
  request("alarm", static_cast<uint64_t>(seconds) + 5);
  return child.Ask(request.Finish(), seconds);
}

rapidjson::Document AnswerOf(const Reply& reply, const std::string& compiler, const std::string& failure) {
  if (reply.state == Reply::State::kLate) throw Unavailable(compiler + " reached the time limit while compiling");
  if (reply.state == Reply::State::kDied)
    throw Unavailable(fmt::format("{} crashed while compiling: {}", compiler, reply.text));
  rapidjson::Document answer = report::ParseJson(reply.text, kReply);
  if (const FieldReader field(answer, kReply); field.Has("error"))
    throw Unavailable(failure + field.Get<std::string>("error"));
  return answer;
}

}  // namespace

rapidjson::Document Workers::AskTvm(const char* action, const Job& job) {
  if (!tvm_ || !tvm_->is_alive()) {
    tvm_.emplace(worker::PythonCommand(python_, worker::Script::kWorker), arena_.file());
    if (const Reply reply = Ask(*tvm_, "hello", {}, kSecondsToStart); reply.state != Reply::State::kAnswered)
      throw InputError(fmt::format("{} cannot import TVM ({}); name a Python that can", python_, reply.text));
  }
  FieldWriter request;
  request("script", job.script);
  request("json", job.json);
  request("target", job.target.json);
  request("config", job.config);
  request("is_gpu", job.target.is_gpu());
  return AnswerOf(Ask(*tvm_, action, request, job.seconds), "TVM", "TVM cannot compile it: ");
}

std::string Workers::Compile(const Job& job) {
  return FieldReader(AskTvm("compile", job), kReply).Get<std::string>("kernels");
}

std::string Workers::Lowered(const Job& job) {
  return FieldReader(AskTvm("show", {.target = job.target, .seconds = job.seconds}), kReply)
      .Get<std::string>("lowered");
}

std::vector<Step> Workers::Record(const Job& job) {
  const rapidjson::Document answer = AskTvm("record", job);
  const FieldReader field(answer, kReply);
  const auto passes = field.Get<std::vector<std::string>>("passes");
  const auto befores = field.Get<std::vector<std::string>>("befores");
  const auto afters = field.Get<std::vector<std::string>>("afters");
  std::vector<Step> steps;
  for (size_t i = 0; i < passes.size(); ++i) steps.push_back({passes[i], befores.at(i), afters.at(i)});
  return steps;
}

void Workers::LoadKernels(const Job& job, const std::string& kernels) {
  if (!IsLoaded(job.target)) device_.emplace(device_command_, arena_.file());
  FieldWriter request;
  request("kind", job.target.kind);
  request("arch", job.target.arch);
  request("source", kernels);
  AnswerOf(Ask(*device_, "load", request, job.seconds), "the device's compiler", "");
}

bool Workers::IsLoaded(const Target& target) const {
  const std::optional<worker::Child>& child = target.is_gpu() ? device_ : tvm_;
  return child && child->is_alive();
}

Reply Workers::Run(const Target& target, FieldWriter request, double seconds) {
  request("bytes", static_cast<uint64_t>(arena_.bytes()));
  return Ask(target.is_gpu() ? *device_ : *tvm_, "run", std::move(request), seconds);
}

}  // namespace tircheck::backends
