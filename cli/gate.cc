// `tircheck gate`: runs a command whose Pythons judge what TVM does, and sums up. The report goes to standard error, so
// that the output is the command's alone.
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <system_error>

#include "cli/commands.h"
#include "gate/conclusion.h"
#include "ir/error.h"

namespace tircheck::cli {
namespace {

std::atomic<pid_t> child = 0;

/// A build tree holds the Python package beside the program.
std::string PackageFolder() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / "python";
  return std::filesystem::is_directory(folder / "tircheck", error) ? folder : "";
}

/// Returns its exit status, as a shell gives it.
int Spawn(std::vector<std::string> command) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t process = 0;
  if (const int error = posix_spawnp(&process, words[0], nullptr, nullptr, words.data(), environ); error != 0)
    throw InputError(fmt::format("cannot run {}: {}", command[0], std::generic_category().message(error)));
  child = process;
  // A command that is stopped still gets its summary. The terminal sends it SIGINT by itself.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, [](int signal) { kill(child, signal); });
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  std::signal(SIGINT, SIG_DFL);
  std::signal(SIGTERM, SIG_DFL);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int Gate(const Request& request) {
  gate::Settings settings = request.gate;
  settings.junit_file = request.pages.junit;
  settings.html_file = request.pages.html;
  const gate::Session session = gate::Session::Create(settings, PackageFolder());
  const auto remove = [](const gate::Session* ended) { ended->Remove(); };
  const std::unique_ptr<const gate::Session, decltype(remove)> remover(&session);
  for (const auto& [name, value] : session.Environment()) setenv(name.c_str(), value.c_str(), 1);
  const int status = Spawn(request.paths);
  const gate::Conclusion conclusion = gate::Conclude(session, status == 0);
  PrintError(conclusion.failures + conclusion.summary);
  if (status != 0) PrintError(fmt::format("the command failed, with exit status {}\n", status));
  using enum gate::Conclusion::Status;
  return conclusion.status == kRefuted  ? cli::kRefuted
         : status != 0                  ? status
         : conclusion.status == kPassed ? cli::kPassed
                                        : cli::kUndecided;
}

}  // namespace tircheck::cli
