#include "fuzz/campaign/server.h"

#include <fmt/format.h>
#include <malloc.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstring>
#include <unordered_map>

#include "fuzz/campaign/tasks.h"
#include "fuzz/generate/programs.h"
#include "fuzz/reduce/reduce.h"
#include "ir/error.h"
#include "worker/child.h"

namespace tircheck::fuzz {
namespace {

using worker::kLineDescriptor;

constexpr int kIdleMilliseconds = 300'000;
/// A larger case is not worth mutating further.
constexpr size_t kLargestFavourite = 6000;

std::atomic<uint64_t> running_case = 0;

/// Our passes and the checker run in this process, so its last words say which case ended it.
void ReportDeath(int signal) {
  std::array<char, 64> text{};
  const size_t size =
      fmt::format_to_n(text.data(), text.size(), "{{\"fatal\":[{},{}]}}\n", running_case.load(), signal).size;
  send(kLineDescriptor, text.data(), size, MSG_NOSIGNAL);
  _exit(1);
}

void CatchDeath() {
  static std::array<char, size_t{1} << 18> memory;
  const stack_t stack{memory.data(), 0, memory.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = ReportDeath;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF}) sigaction(signal, &action, nullptr);
  // A Ctrl-C is for the coordinator. Here and in TVM it would look like a crash.
  std::signal(SIGINT, SIG_IGN);
}

void LimitProcessorTime(double seconds) {
  const itimerval limit{{}, {static_cast<time_t>(seconds) + 1, 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

/// Without the names and numbers of one program, so that like reasons are counted together.
std::string Generalize(std::string reason) {
  std::erase_if(reason, [](char c) { return (c >= '0' && c <= '9') || c < ' '; });
  reason.resize(std::min<size_t>(reason.size(), 90));
  return reason;
}

class Server {
 public:
  Server(const Task& task, Setup setup, const BackendCheck& check_backend)
      : run(task.run), setup_(std::move(setup)), target_(OpenTarget(setup_, check_backend)) {}

  const std::string run;

  Result Explore(const Task& task) {
    std::vector<Case> favourites;
    std::vector<Case> corpus;
    for (const std::string& json : task.favourites) favourites.push_back(ParseCase(json));
    for (const std::string& json : task.corpus) corpus.push_back(ParseCase(json));
    Result result;
    for (running_case = task.first; running_case < task.first + task.count; ++running_case) {
      LimitProcessorTime(setup_.seconds * (setup_.target == "builtin" ? 3 : 60));
      Chooser choose(task.seed, running_case);
      const Case* parent = !corpus.empty() && choose.OneIn(2)       ? &corpus[choose.Below(corpus.size())]
                           : !favourites.empty() && choose.OneIn(4) ? &favourites[choose.Below(favourites.size())]
                                                                    : nullptr;
      ir::Module program = !parent           ? target_->DrawProgram(choose)
                           : choose.OneIn(3) ? parent->program
                                             : Mutate(choose, parent->program);
      const Case given =
          target_->Plan(choose, std::move(program), parent ? parent->steps : std::vector<std::string>{}, false);
      const int signal = SignalOf(task);
      Tally(signal == 0 ? target_->Run(given, Rigor::kScreen, &choose) : Fatal(given, signal), result);
    }
    return result;
  }

  Result Confirm(const Task& task) {
    running_case = task.suspect.number;
    LimitProcessorTime(setup_.seconds * 60);
    const auto start = std::chrono::steady_clock::now();
    const Case given = ParseCase(task.suspect.given);
    const Signature& signature = task.suspect.signature;
    const bool hangs_here = signature.kind == "hang" && signature.pass == Fatal(given, SIGPROF).failure->pass;
    const int signal = hangs_here ? SIGPROF : SignalOf(task);
    const std::optional<Outcome> reduced = signal == 0 ? Reduce(*target_, given) : Fatal(given, signal);
    if (!reduced) return {};
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return {.finding = ToJson(MakeFinding(*reduced, setup_, target_->tvm_version(), seconds))};
  }

 private:
  static int SignalOf(const Task& task) {
    for (size_t i = 0; i + 1 < task.fatal.size(); i += 2) {
      if (static_cast<uint64_t>(task.fatal[i]) == running_case) return static_cast<int>(task.fatal[i + 1]);
    }
    return 0;
  }

  Outcome Fatal(const Case& given, int signal) const {
    const std::string culprit =
        setup_.target == "builtin" ? given.steps.back().substr(0, given.steps.back().find(':')) : "tircheck";
    return {given, Failure::Fatal(culprit, given.program, signal == SIGPROF, strsignal(signal))};
  }

  void Tally(const Outcome& outcome, Result& result) {
    ++result.counts["cases"];
    result.counts["judged"] += outcome.pairs > 0 ? 1 : 0;
    result.counts["pairs"] += outcome.pairs;
    result.counts["invalid"] += outcome.is_invalid ? 1 : 0;
    for (const std::string& reason : outcome.skips) ++result.counts[Generalize(reason)];
    if (outcome.failure) {
      result.suspects.push_back({running_case, SignatureOf(*outcome.failure), ToJson(outcome.taken)});
      return;
    }
    if (outcome.is_invalid || outcome.novelties.empty()) return;
    // The coordinator credits a key to its earliest case, so a later one need not be sent.
    std::vector<int64_t> keys;
    for (const uint64_t key : outcome.novelties) {
      const auto earliest = earliest_.find(key);
      if (earliest == earliest_.end() || earliest->second >= running_case) keys.push_back(static_cast<int64_t>(key));
    }
    const std::string given = keys.empty() ? "" : ToJson(outcome.taken);
    if (keys.empty() || given.size() > kLargestFavourite) return;
    for (const int64_t key : keys) earliest_[key] = running_case;
    result.candidates.push_back({running_case, keys, given});
  }

  Setup setup_;
  std::unique_ptr<Target> target_;
  std::unordered_map<uint64_t, uint64_t> earliest_;
};

std::optional<std::string> ReadLine() {
  std::string line;
  std::vector<char> chunk(size_t{1} << 16);
  for (pollfd wanted{kLineDescriptor, POLLIN, 0}; !line.ends_with('\n');) {
    const ssize_t count =
        poll(&wanted, 1, kIdleMilliseconds) > 0 ? read(kLineDescriptor, chunk.data(), chunk.size()) : 0;
    if (count <= 0) return std::nullopt;
    line.append(chunk.data(), count);
  }
  return line;
}

}  // namespace

void Serve(const std::string& version, const std::string& python,
           const std::function<BackendCheck(const std::string& python)>& open_backends) {
  CatchDeath();
  std::optional<Server> server;
  while (const std::optional<std::string> line = ReadLine()) {
    Result result;
    try {
      const Task task = ParseTask(*line);
      if (!task.run.starts_with(version + " "))
        throw InputError("a worker has another version of tircheck: " + version);
      if (!server || server->run != task.run) {
        Setup setup = task.setup;
        if (setup.python.empty()) setup.python = python;
        server.emplace(task, setup, open_backends(setup.python));
      }
      result = task.count > 0 ? server->Explore(task) : server->Confirm(task);
    } catch (const InputError& error) {
      result = {error.what()};
    }
    // One large check must not leave the process large for the rest of the campaign.
    malloc_trim(0);
    const std::string reply = ToJson(std::move(result)) + "\n";
    if (send(kLineDescriptor, reply.data(), reply.size(), MSG_NOSIGNAL) != std::ssize(reply)) return;
  }
}

}  // namespace tircheck::fuzz
