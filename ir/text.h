// Small string helpers that every layer's messages need.
#pragma once

#include <string>
#include <string_view>

namespace tircheck {

template <typename Range, typename Show>
std::string Join(const Range& items, std::string_view separator, Show show) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += show(item);
    first = false;
  }
  return text;
}

template <typename Range>
std::string Join(const Range& items, std::string_view separator = ", ") {
  return Join(items, separator, [](const auto& item) { return item; });
}

/// "1 cell", "2 cells".
inline std::string Count(long long count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

}  // namespace tircheck
