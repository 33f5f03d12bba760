#include "smt/query_log.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <mutex>

#include "ir/error.h"

namespace tircheck::smt {
namespace {

std::filesystem::path& Folder() {
  static std::filesystem::path folder;
  return folder;
}

}  // namespace

void LogQueriesTo(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError(fmt::format("{}: {}", folder, error.message()));
  Folder() = folder;
}

bool LogsQueries() { return !Folder().empty(); }

void LogQuery(std::string_view answer, const std::string& text) {
  // Two threads may ask the same query.
  static std::mutex writing;
  const std::scoped_lock lock(writing);
  const std::filesystem::path path = Folder() / fmt::format("{}-{:016x}.smt2", answer, std::hash<std::string>()(text));
  if (!(std::ofstream(path) << text << std::flush)) throw InputError(path.string() + ": cannot be written");
}

}  // namespace tircheck::smt
