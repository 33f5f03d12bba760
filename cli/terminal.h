// The process's standard output and error. On a terminal they get colour, and a last line that tells of progress.
#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace tircheck::cli {

/// Throws InputError if it cannot, as on a full disk.
void Print(const std::string& text);
void PrintError(const std::string& text);

/// Whether there is a terminal for ShowProgress.
bool CanShowProgress();
/// Replaces the last line of progress. The next thing printed wipes it.
void ShowProgress(const std::string& line);

/// Shows how long the work has taken, once that is over a second, for as long as it lives.
class Progress {
 public:
  /// `total` counts the pairs, or is 0 for one piece of work.
  explicit Progress(std::string activity, size_t total = 0);
  void Advance() { ++done_; }

 private:
  std::atomic<size_t> done_ = 0;
  std::jthread ticker_;
};

}  // namespace tircheck::cli
