#include "verifier/preconditions/preconditions.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "ir/error.h"
#include "ir/read.h"

namespace tircheck {

struct Preconditions {
  struct Entry {
    /// Shell patterns, parted by `|`.
    std::string names;
    std::map<std::string, int64_t> sizes = {};
    std::vector<std::string> assumptions = {};
    std::string inputs_file = {};
    std::vector<interpreter::Array> inputs = {};
    std::vector<BufferFacts> buffers = {};
  };
  std::vector<Entry> entries;
  bool keeps_builtin = true;
  uint64_t digest = 0;
};

namespace verifier {
namespace {

constexpr int64_t kFormat = 1;

class TomlReader {
 public:
  explicit TomlReader(std::string file) : file_(std::move(file)) {}

  Preconditions Read(const std::string& text) {
    toml::table root;
    try {
      root = toml::parse(text);
    } catch (const toml::parse_error& error) {
      throw InputError(file_, static_cast<int>(error.source().begin.line), std::string(error.description()));
    }
    Preconditions all{.digest = std::hash<std::string>()(text)};
    for (const auto& [key, node] : Members(root)) {
      if (key == "version") {
        if (Get<int64_t>(*node, "an integer") != kFormat) Fail(*node, "this release reads only version 1");
      } else if (key == "builtin") {
        all.keeps_builtin = Get<bool>(*node, "true or false");
      } else if (key == "functions") {
        for (const auto& [names, entry] : Members(*node)) all.entries.push_back(ReadEntry(names, *entry));
      } else {
        Fail(*node, key + " is not one of version, builtin and functions");
      }
    }
    for (const Preconditions::Entry& entry : all.entries) {
      if (!entry.inputs_file.empty()) all.digest = interpreter::Mix(all.digest, DigestOf(entry.inputs));
    }
    return all;
  }

 private:
  static uint64_t DigestOf(const std::vector<interpreter::Array>& arrays) {
    uint64_t digest = 0;
    const std::hash<std::string> hash;
    for (const interpreter::Array& array : arrays) {
      digest = interpreter::Mix(digest, hash(array.name), hash(ToString(array.type)), hash(*array.bytes));
      for (const int64_t extent : array.shape) digest = interpreter::Mix(digest, extent);
    }
    return digest;
  }

  Preconditions::Entry ReadEntry(const std::string& names, const toml::node& table) const {
    Preconditions::Entry entry{names};
    for (const auto& [key, node] : Members(table)) {
      if (key == "sizes") {
        for (const auto& [name, size] : Members(*node)) entry.sizes[name] = Get<int64_t>(*size, "an integer");
      } else if (key == "assume") {
        entry.assumptions = Texts(*node);
      } else if (key == "inputs") {
        entry.inputs_file = std::filesystem::path(file_).parent_path() / Get<std::string>(*node, "a file's name");
        entry.inputs = interpreter::ReadNpz(entry.inputs_file);
      } else if (key == "buffers") {
        for (const auto& [name, facts] : Members(*node)) entry.buffers.push_back(ReadFacts(name, *facts));
      } else {
        Fail(*node, key + " is not one of sizes, assume, inputs and buffers");
      }
    }
    return entry;
  }

  BufferFacts ReadFacts(const std::string& buffer, const toml::node& table) const {
    BufferFacts facts{buffer, fmt::format("{}:{}", file_, table.source().begin.line)};
    for (const auto& [key, node] : Members(table)) {
      if (key == "range") {
        if (!node->is_array() || node->as_array()->size() != 2) Fail(*node, "expected [least, greatest]");
        facts.least = Bound(node->as_array()->front());
        facts.greatest = Bound(node->as_array()->back());
      } else if (key == "sorted" || key == "distinct") {
        (key == "sorted" ? facts.is_sorted : facts.is_distinct) = Get<bool>(*node, "true or false");
      } else if (key == "holds") {
        facts.conditions = Texts(*node);
      } else {
        Fail(*node, key + " is not one of range, sorted, distinct and holds");
      }
    }
    return facts;
  }

  std::string Bound(const toml::node& node) const {
    if (node.is_floating_point()) return fmt::format("{:#}", node.as_floating_point()->get());
    return node.is_integer() ? std::to_string(node.as_integer()->get())
                             : Get<std::string>(node, "a number or an expression");
  }

  std::vector<std::string> Texts(const toml::node& node) const {
    if (!node.is_array()) return {Get<std::string>(node, "a condition, or a list of them")};
    std::vector<std::string> texts;
    for (const toml::node& item : *node.as_array()) texts.push_back(Get<std::string>(item, "a condition"));
    return texts;
  }

  /// In the order of the file.
  std::vector<std::pair<std::string, const toml::node*>> Members(const toml::node& node) const {
    if (!node.is_table()) Fail(node, "expected a table");
    std::vector<std::pair<std::string, const toml::node*>> members;
    for (const auto& [key, value] : *node.as_table()) members.emplace_back(key.str(), &value);
    std::ranges::sort(members, {}, [](const auto& member) {
      return std::pair(member.second->source().begin.line, member.second->source().begin.column);
    });
    return members;
  }

  template <typename Value>
  Value Get(const toml::node& node, const std::string& expected) const {
    const std::optional<Value> value = node.value_exact<Value>();
    if (!value) Fail(node, "expected " + expected);
    return *value;
  }

  [[noreturn]] void Fail(const toml::node& node, const std::string& cause) const {
    throw InputError(file_, static_cast<int>(node.source().begin.line), cause);
  }

  std::string file_;
};

/// A schedule calls its function `main`, and keeps its symbol.
bool IsAbout(std::string_view names, const ir::Function& function) {
  return std::ranges::any_of(std::views::split(names, '|'), [&](const auto& part) {
    const std::string pattern(std::from_range, part);
    return fnmatch(pattern.c_str(), function.name.c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), function.global_symbol().c_str(), 0) == 0;
  });
}

/// Null if none of its tables is about the function. Parsing it would take longer than most pairs do.
const Preconditions* BuiltinFor(const ir::Function& function) {
  constexpr std::string_view kText =
#include "paged_kv_cache.inc"
      ;
  constexpr std::string_view kTable = "\n[functions.";
  for (size_t at = 0; (at = kText.find(kTable, at)) != std::string_view::npos;) {
    at = kText.find_first_not_of('"', at + kTable.size());
    if (!IsAbout(kText.substr(at, kText.find_first_of("\".]", at) - at), function)) continue;
    static const Preconditions kBuiltin = TomlReader("paged_kv_cache.toml").Read(std::string(kText));
    return &kBuiltin;
  }
  return nullptr;
}

void Apply(const Preconditions::Entry& entry, const Options& given, Options& options) {
  for (const auto& [name, size] : entry.sizes) {
    if (!given.sizes.contains(name)) options.sizes[name] = size;
  }
  options.assumptions.append_range(entry.assumptions);
  if (!entry.inputs_file.empty() && given.inputs.empty()) {
    options.inputs_file = entry.inputs_file;
    options.inputs = entry.inputs;
  }
  for (const BufferFacts& facts : entry.buffers) {
    const auto earlier = std::ranges::find(options.facts, facts.buffer, &BufferFacts::buffer);
    (earlier == options.facts.end() ? options.facts.emplace_back() : *earlier) = facts;
  }
}

}  // namespace

void ReadPreconditions(Options& options) {
  const std::string file = options.preconditions_file;
  const std::string path = file.empty() ? "tircheck.toml" : file;
  if (file.empty() && !std::filesystem::exists(path)) return;
  options.preconditions = std::make_shared<const Preconditions>(TomlReader(path).Read(ir::ReadText(path)));
  options.preconditions_file = path;
}

Options WithPreconditions(Options options, const ir::Function& function) {
  const Options given = options;
  const Preconditions* own = given.preconditions.get();
  for (const Preconditions* file : {own && !own->keeps_builtin ? nullptr : BuiltinFor(function), own}) {
    for (size_t i = 0; file && i < file->entries.size(); ++i) {
      const Preconditions::Entry& entry = file->entries[i];
      if (!IsAbout(entry.names, function)) continue;
      Apply(entry, given, options);
      // A pattern also meets functions that lack some of the parameters, and so does a name of ours.
      options.allows_unused |= file != own || entry.names.find_first_of("*?[|") != std::string::npos;
    }
  }
  return options;
}

uint64_t DigestOf(const Preconditions& preconditions) { return preconditions.digest; }

}  // namespace verifier
}  // namespace tircheck
