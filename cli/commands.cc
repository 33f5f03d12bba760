#include "cli/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <system_error>

#include "ir/error.h"

namespace tircheck::cli {

ExitStatus StatusOf(const report::Record& record) {
  if (!record.error.empty()) return kUnusable;
  return record.verdict.passes() ? kPassed : record.verdict.status == Verdict::Status::kRefuted ? kRefuted : kUndecided;
}

ExitStatus Worse(ExitStatus a, ExitStatus b) { return a == kPassed || (b != kPassed && b < a) ? b : a; }

std::string ShellQuote(const std::string& word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./=+,:@").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string SpellOptions(const Options& options) {
  std::string text;
  const auto add = [&](std::string_view flag, const std::string& value) {
    text += fmt::format(" {}{}{}", flag, value.starts_with('-') ? "=" : " ", ShellQuote(value));
  };
  if (!options.pass.empty()) add("--pass", options.pass);
  for (const auto& [name, value] : options.sizes) add("--size", fmt::format("{}={}", name, value));
  for (const std::string& assumption : options.assumptions) add("--assume", assumption);
  for (const auto& [name, map] : options.remaps) add("--remap", fmt::format("{}={}", name, map));
  if (!options.inputs_file.empty()) add("--inputs", options.inputs_file);
  if (options.floats == FloatMode::kExact) add("--floats", "exact");
  if (options.aliasing) text += " --aliasing";
  if (options.strict_overflow) text += " --strict-overflow";
  if (options.timeout_seconds != Options().timeout_seconds)
    add("--timeout", fmt::format("{}", options.timeout_seconds));
  add("--seed", std::to_string(options.seed));
  return text;
}

void Print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw InputError("cannot write the output: " + std::generic_category().message(errno));
  }
}

}  // namespace tircheck::cli
