#include "opt/step.h"

#include <fmt/core.h>

#include "ir/error.h"

namespace tircheck::opt {
namespace {

std::string Trim(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

/// At the commas that stand neither in brackets nor among a lambda's parameters.
std::vector<std::string> Split(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  bool is_in_lambda = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    is_in_lambda = c != ':' && (is_in_lambda || text.substr(i).starts_with("lambda "));
    if (c == ',' && depth == 0 && !is_in_lambda) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

}  // namespace

Step ParseStep(const std::string& spelling) {
  const size_t colon = spelling.find(':');
  Step step{Trim(spelling.substr(0, colon))};
  if (colon == std::string::npos) return step;
  for (const std::string& item : Split(std::string_view(spelling).substr(colon + 1))) {
    const size_t equals = item.find('=');
    const std::string key = Trim(item.substr(0, equals));
    if (key.empty()) throw InputError(fmt::format("--pass: an argument of {} is empty", step.pass));
    if (equals == std::string::npos) {
      step.arguments.push_back(key);
    } else if (!step.keywords.emplace(key, Trim(item.substr(equals + 1))).second) {
      throw InputError(fmt::format("--pass: {} is given {} twice", step.pass, key));
    }
  }
  return step;
}

}  // namespace tircheck::opt
