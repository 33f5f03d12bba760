#include "cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <system_error>
#include <utility>

#include "ir/error.h"
#include "report/terminal.h"

namespace tircheck::cli {
namespace {

std::mutex screen;
bool shows_progress = false;

bool IsTerminal(FILE* stream) {
  const char* kind = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && !(kind && std::string_view(kind) == "dumb");
}

void WipeProgress() {
  if (std::exchange(shows_progress, false)) std::fputs("\r\x1b[K", stderr);
}

bool Put(FILE* stream, const std::string& plain) {
  const char* no_color = std::getenv("NO_COLOR");
  const std::string text = IsTerminal(stream) && !(no_color && *no_color) ? report::Colored(plain) : plain;
  const std::scoped_lock lock(screen);
  WipeProgress();
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

}  // namespace

void Print(const std::string& text) {
  if (!Put(stdout, text)) throw InputError("cannot write the output: " + std::generic_category().message(errno));
}

void PrintError(const std::string& text) { Put(stderr, report::Printable(text)); }

bool CanShowProgress() { return IsTerminal(stderr); }

void ShowProgress(const std::string& line) {
  const std::scoped_lock lock(screen);
  WipeProgress();
  std::fputs(line.c_str(), stderr);
  shows_progress = !line.empty();
}

Progress::Progress(std::string activity, size_t total) {
  if (!CanShowProgress()) return;
  ticker_ = std::jthread([this, activity = std::move(activity), total](const std::stop_token& stop) {
    constexpr int kTicksEachSecond = 4;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    const auto is_over = [&] { return stop.stop_requested(); };
    for (int tick = 1; !pause.wait_for(lock, stop, std::chrono::milliseconds(1000 / kTicksEachSecond), is_over);
         ++tick) {
      if (tick >= kTicksEachSecond)
        ShowProgress(fmt::format("{} s: {}{}", tick / kTicksEachSecond, activity,
                                 total > 1 ? fmt::format(", {} of {} done", done_.load(), total) : ""));
    }
    ShowProgress("");
  });
}

}  // namespace tircheck::cli
