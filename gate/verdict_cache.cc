#include "gate/verdict_cache.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "ir/error.h"
#include "ir/text.h"
#include "report/files.h"
#include "report/replay.h"
#include "verifier/preconditions/preconditions.h"

namespace tircheck::gate {
namespace {

std::string HashOfOwnCode() {
  Dl_info own{};
  dladdr(reinterpret_cast<const void*>(&HashOfOwnCode), &own);
  std::ostringstream code;
  if (!own.dli_fname || !(code << std::ifstream(own.dli_fname, std::ios::binary).rdbuf()))
    throw InputError("the cache cannot read tircheck's own code");
  return Hash(code.view());
}

}  // namespace

VerdictCache::VerdictCache(const Settings& settings) {
  if (settings.cache_folder.empty()) return;
  static const std::string kBuild = HashOfOwnCode();
  folder_ = std::filesystem::path(settings.cache_folder) / kBuild;
  // What a file says counts, and not where it lies.
  Options options = settings.options;
  options.preconditions_file.clear();
  settings_ = fmt::format("{} {} {} {}", report::ReplayCommand("", "", options), settings.strict,
                          options.preconditions ? verifier::DigestOf(*options.preconditions) : 0,
                          Join(settings.only_functions));
}

std::optional<std::vector<Entry>> VerdictCache::Find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file(PathOf(key));
  std::vector<Entry> entries;
  try {
    for (std::string line; std::getline(file, line);) {
      if (line == "end") return entries;
      entries.push_back(ParseEntry(line, PathOf(key)));
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a damaged file is judged and written again
  }
  return std::nullopt;
}

void VerdictCache::Add(const std::string& key, const std::vector<Entry>& entries) const {
  const auto lasts = [](const Entry& entry) {
    using enum Verdict::Status;
    return !entry.omission.empty() || (!entry.fails && entry.status != kUnknown);
  };
  if (!folder_.empty() && std::ranges::all_of(entries, lasts))
    report::WriteFile(PathOf(key), Join(entries, "", LineOf) + "end\n");
}

std::filesystem::path VerdictCache::PathOf(const std::string& key) const { return folder_ / Hash(settings_ + key); }

}  // namespace tircheck::gate
