#include "ir/read.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "ir/error.h"
#include "ir/graph/importer.h"
#include "ir/limits.h"
#include "ir/script/reader.h"

namespace tircheck::ir {

std::string ReadText(const std::string& path) {
  const auto unreadable = [&] { return InputError(path + ": " + std::generic_category().message(errno)); };
  const auto too_large = [&] {
    return InputError(fmt::format("{}: the file is larger than the limit of {} MiB", path, kMaxFileBytes >> 20));
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw unreadable();
  // A pipe has no size, so the size is only a guess at how much to read at first.
  std::error_code no_size;
  const uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size && size > kMaxFileBytes) throw too_large();
  std::string text;
  for (size_t chunk = no_size ? 4096 : size + 1; std::feof(file.get()) == 0; chunk = text.size()) {
    const size_t start = text.size();
    if (start > kMaxFileBytes) throw too_large();
    text.resize(start + chunk);
    text.resize(start + std::fread(text.data() + start, 1, chunk, file.get()));
    if (std::ferror(file.get()) != 0) throw unreadable();
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

bool IsJson(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string::npos && (text[first] == '{' || text[first] == '[' || text[first] == '/');
}

bool MentionsVscale(std::string_view text) { return text.contains("xvscale") || text.contains(".vscale"); }

Module ParseModule(std::string text, const std::string& source) {
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) throw InputError(source, 1, "the file is empty");
  const bool is_scalable = MentionsVscale(text);
  Module module = IsJson(text) ? graph::Import(graph::ParseJson(text, source)) : script::ReadScript(text, source);
  module.fixes_vscale = is_scalable;
  return module;
}

Module ReadModule(const std::string& path) { return ParseModule(ReadText(path), path); }

}  // namespace tircheck::ir
