#include "ir/spans.h"

#include <fmt/core.h>

#include <mutex>
#include <unordered_map>
#include <vector>

namespace tircheck::ir {
namespace {

constexpr size_t kLongestPath = 4096;

struct SpanTable {
  std::mutex mutex;
  std::unordered_map<std::string, int> lines;
  std::vector<const std::string*> places;
};

SpanTable& Spans() {
  static SpanTable table;
  return table;
}

}  // namespace

int LineOfSpan(std::string_view file, int64_t line) {
  if (file.empty() || file.starts_with('<') || file.size() > kLongestPath || line <= 0) return 0;
  SpanTable& table = Spans();
  const std::scoped_lock lock(table.mutex);
  const auto [known, is_new] = table.lines.try_emplace(fmt::format("{}:{}", file, line), -1 - std::ssize(table.places));
  if (is_new) table.places.push_back(&known->first);
  return known->second;
}

std::string SpanOfLine(int line) {
  if (line >= 0) return "";
  const std::scoped_lock lock(Spans().mutex);
  return *Spans().places[-1 - line];
}

}  // namespace tircheck::ir
