#include "worker/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <system_error>

#include "ir/error.h"

namespace tircheck::worker {
namespace {

std::string LastLine(const Descriptor& log) {
  std::string text(400, '\0');
  const off_t start = std::max<off_t>(lseek(log.get(), 0, SEEK_CUR) - std::ssize(text), 0);
  text.resize(std::max<ssize_t>(pread(log.get(), text.data(), text.size(), start), 0));
  text.erase(text.find_last_not_of(" \n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

// It moves out of the way of the numbers that a child is given.
Descriptor::Descriptor(int opened) : number_(opened < 0 ? -1 : fcntl(opened, F_DUPFD_CLOEXEC, kMemoryDescriptor + 1)) {
  const int error = errno;
  if (opened >= 0) close(opened);
  if (number_ < 0) throw std::system_error(error, std::generic_category(), "cannot set up a child process");
}

Descriptor::~Descriptor() { close(number_); }

Child::Child(const std::vector<std::string>& command, const Descriptor& memory)
    : log_(memfd_create("log", MFD_CLOEXEC)), parent_(getpid()) {
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  const Descriptor theirs(ends[1]);
  line_ = ends[0];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, log_.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log_.get(), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), kLineDescriptor);
  posix_spawn_file_actions_adddup2(&actions, memory.get(), kMemoryDescriptor);
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  const int error = posix_spawnp(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return;
  close(line_);
  throw InputError(fmt::format("cannot run {}: {}", command[0], std::generic_category().message(error)));
}

Child::~Child() {
  if (id_ != 0 && parent_ == getpid()) End(Reply::State::kLate);
  close(line_);
}

bool Child::is_alive() const {
  // Between requests it has nothing to say, so any news is that it has gone, as after a Ctrl-C.
  pollfd news{line_, POLLIN, 0};
  return id_ != 0 && parent_ == getpid() && poll(&news, 1, 0) == 0;
}

Reply Child::End(Reply::State state) {
  // One that is already dying keeps its own status.
  kill(id_, SIGKILL);
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  if (WIFSIGNALED(status)) return {state, strsignal(WTERMSIG(status)), WTERMSIG(status)};
  const std::string last = LastLine(log_);
  return {state, fmt::format("exit status {}{}{}", WEXITSTATUS(status), last.empty() ? "" : ", ", last)};
}

Reply Child::Ask(const std::string& request, double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
  if (ftruncate(log_.get(), 0) == 0) lseek(log_.get(), 0, SEEK_SET);
  std::string unsent = request + "\n";
  std::string reply;
  std::vector<char> chunk(size_t{1} << 16);
  while (!reply.ends_with('\n')) {
    const double left = std::chrono::duration<double, std::milli>(deadline - Clock::now()).count();
    pollfd wanted{line_, static_cast<short>(unsent.empty() ? POLLIN : POLLOUT), 0};
    const int ready = poll(&wanted, 1, static_cast<int>(std::clamp(left, 0.0, 1e6)));
    if (ready == 0 && left <= 0) return End(Reply::State::kLate);
    if (ready <= 0) continue;
    const ssize_t count = unsent.empty() ? read(line_, chunk.data(), chunk.size())
                                         : send(line_, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count <= 0) return End(Reply::State::kDied);
    unsent.empty() ? reply.append(chunk.data(), count) : unsent.erase(0, count);
  }
  return {Reply::State::kAnswered, std::move(reply)};
}

}  // namespace tircheck::worker
