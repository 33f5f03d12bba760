#include "report/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

#include "ir/error.h"

namespace tircheck::report {
namespace {

/// Returns an errno, or 0.
int Write(const std::filesystem::path& path, int flags, const std::string& text) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (file < 0) return errno;
  const ssize_t written = write(file, text.data(), text.size());
  const int error = written < 0 ? errno : written != std::ssize(text) ? ENOSPC : 0;
  return close(file) != 0 && error == 0 ? errno : error;
}

[[noreturn]] void Fail(const std::filesystem::path& path, int error) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error)));
}

}  // namespace

void WriteFile(const std::filesystem::path& path, const std::string& text) {
  // Opening the file reports what went wrong.
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::string draft = fmt::format("{}.{}", path.string(), gettid());
  int error = Write(draft, O_CREAT | O_TRUNC, text);
  if (error == 0 && rename(draft.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(draft.c_str());
  Fail(path, error);
}

void WriteArrays(const std::filesystem::path& folder, const Evidence& evidence) {
  const auto write = [&](const char* name, const std::vector<interpreter::Array>& arrays) {
    if (arrays.empty()) return;
    std::error_code ignored;
    std::filesystem::create_directories(folder, ignored);
    interpreter::WriteNpz(folder / name, arrays);
  };
  write("input.npz", evidence.input);
  write("before.npz", evidence.results[0]);
  write("after.npz", evidence.results[1]);
}

void AppendToFile(const std::filesystem::path& path, const std::string& text) {
  if (const int error = Write(path, O_APPEND, text); error != 0 && error != ENOENT) Fail(path, error);
}

}  // namespace tircheck::report
