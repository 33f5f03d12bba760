// Writes the table of docs/builtins.md from the registry. With TIRCHECK_REWRITE_DOCS set, it also updates the page.
#include <gtest/gtest.h>

#include <map>

#include "ir/builtin.h"
#include "ir/read.h"
#include "ir/text.h"
#include "report/files.h"

namespace tircheck {
namespace {

std::string SpellSignature(const ir::BuiltinInfo& info) {
  const std::map<char, std::string> kinds{{'f', "float"},   {'i', "int"},     {'n', "scalar int"},
                                          {'b', "bool"},    {'p', "pointer"}, {'s', "string"},
                                          {'k', "literal"}, {'a', "any"},     {'*', "..."}};
  return Join(info.arguments, ", ", [&](char letter) { return kinds.at(letter); });
}

std::string TableOfBuiltins() {
  using enum ir::Builtin;
  // By the first builtin of each.
  const std::map<ir::Builtin, std::string> groups{{kExp, "Float math"},
                                                  {kPopcount, "Integers and bits"},
                                                  {kIfThenElse, "Control and hints"},
                                                  {kVectorLow, "Vectors"},
                                                  {kAccessPtr, "Pointers"},
                                                  {kStructGet, "Packed ABI"},
                                                  {kDp4a, "In one thread"},
                                                  {kFillFragment, "Matrix fragments"},
                                                  {kStorageSync, "Between threads"},
                                                  {kCallExtern, "Calls"}};
  std::string table = "| Group | Builtins | Arguments |\n|---|---|---|\n";
  std::vector<std::pair<std::string, std::vector<std::string>>> rows;
  for (const ir::BuiltinInfo& info : ir::AllBuiltins()) {
    if (!info.name.empty()) {
      auto row = std::ranges::find(rows, SpellSignature(info), &decltype(rows)::value_type::first);
      if (row == rows.end()) row = rows.insert(row, {SpellSignature(info), {}});
      row->second.push_back("`" + std::string(info.name) + "`");
    }
    const auto next = groups.upper_bound(info.builtin);
    if (info.builtin != kFunction &&
        (next == groups.end() || std::to_underlying(next->first) != std::to_underlying(info.builtin) + 1))
      continue;
    std::string group = std::prev(next)->second;
    for (const auto& [signature, names] : std::exchange(rows, {}))
      table += "| " + std::exchange(group, "") + " | " + Join(names, " ") + " | " + signature + " |\n";
  }
  return table;
}

TEST(Docs, ListTheBuiltinsOfTheRegistry) {
  const std::string path = TIRCHECK_TESTS "/../docs/builtins.md";
  const std::string page = ir::ReadText(path);
  const size_t start = page.find("| Group |");
  const std::string wanted = page.substr(0, start) + TableOfBuiltins() + page.substr(page.find("\n\n", start) + 1);
  if (std::getenv("TIRCHECK_REWRITE_DOCS")) report::WriteFile(path, wanted);
  EXPECT_EQ(ir::ReadText(path), wanted);
}

}  // namespace
}  // namespace tircheck
