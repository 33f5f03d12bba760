#include "report/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "ir/text.h"

namespace tircheck::report {
namespace {

using Status = Verdict::Status;

constexpr size_t kShownValues = 16;
constexpr size_t kWidestStatement = 240;
constexpr size_t kWidestRow = 120;

std::string Show(const InputValue& value) {
  const auto show = [&](interpreter::Word word) { return interpreter::Show(value.type, word); };
  if (!value.shape) return fmt::format("{} = {}", value.name, show(value.values[0]));
  const size_t count = std::min(value.values.size(), kShownValues);
  const bool is_cut = !value.is_whole || count < value.values.size();
  const std::string shape = Join(*value.shape, "x", [](int64_t extent) { return std::to_string(extent); });
  return fmt::format(
      "{} = [{}{}]{}", value.name,
      Join(std::vector(value.values.begin(), value.values.begin() + static_cast<ptrdiff_t>(count)), ", ", show),
      is_cut ? ", ..." : "", is_cut || value.shape->size() > 1 ? " (" + shape + ")" : "");
}

/// In columns if they fit, and otherwise each story under its statement.
std::string Table(const std::vector<std::optional<Scene>>& given) {
  std::vector<Scene> scenes;
  for (const std::optional<Scene>& scene : given) {
    if (scene) scenes.push_back(*scene);
  }
  size_t place = 0;
  size_t statement = 0;
  size_t story = 0;
  for (Scene& scene : scenes) {
    if (scene.statement.size() > kWidestStatement)
      scene.statement = scene.statement.substr(0, kWidestStatement) + " ...";
    if (!scene.source.empty()) scene.place += " (" + scene.source + ")";
    place = std::max(place, scene.place.size());
    statement = std::max(statement, scene.statement.size());
    story = std::max(story, scene.story.size());
  }
  std::string text;
  for (const Scene& scene : scenes) {
    std::string row = fmt::format("  {:{}}    {:{}}   {}", scene.place, place, scene.statement, statement, scene.story);
    if (place + statement + story + 9 > kWidestRow) {
      row = fmt::format("  {}{}\n      {}", scene.place, scene.statement.empty() ? "" : "\n      " + scene.statement,
                        scene.story);
    }
    text += row.substr(0, row.find_last_not_of(" \n") + 1) + "\n";
  }
  return text;
}

std::string Sentence(const Record& record) {
  const Verdict& verdict = record.verdict;
  const std::string where = verdict.function.empty() ? "" : ", in " + verdict.function;
  if (verdict.status != Status::kRefuted) return verdict.reason + where;
  const bool names_kind = verdict.kind != FaultKind::kValue && verdict.kind != FaultKind::kIllFormed;
  return fmt::format("{} {}{}{}", record.pass.empty() ? "the transformation" : record.pass, verdict.reason,
                     names_kind ? fmt::format(" ({})", NameOf(*verdict.kind)) : "", where);
}

std::string DescribeInput(const std::vector<InputValue>& inputs) {
  return Join(inputs, "", [&](const InputValue& input) {
    return fmt::format("  {:7}{}\n", &input == inputs.data() ? "input:" : "", Show(input));
  });
}

std::string DescribeWitness(const Witness& witness) {
  std::string text = "\n" + Table({witness.before, witness.after, witness.rival}) + "\n";
  if (const std::optional<Origin>& origin = witness.origin) {
    text += fmt::format("  The first internal buffer that differs is {}: {}.\n\n{}\n", origin->buffer, origin->story,
                        Table({origin->before, origin->after}));
  }
  text += DescribeInput(witness.inputs);
  if (!witness.overlap.empty()) text += fmt::format("  {:7}{}\n", "", witness.overlap);
  if (!witness.before_value.empty())
    text += fmt::format("  {} should be {}, and is {}.\n", witness.cell, witness.before_value, witness.after_value);
  return witness.extent.empty() ? text : text + "  " + witness.extent + "\n";
}

/// `names` are what the sides are called.
std::string DescribeTrace(const std::optional<CellTrace>& trace, const std::vector<std::string_view>& names) {
  if (!trace) return "";
  std::string text = trace->inputs.empty() ? "" : "\n" + DescribeInput(trace->inputs);
  for (const auto& [name, side] : std::views::zip(names, trace->sides)) {
    const int64_t unlisted = side.count - std::ssize(side.stores);
    std::vector<std::optional<Scene>> stores(side.stores.begin(), side.stores.end());
    if (unlisted > 0) stores.insert(stores.end() - 1, Scene{"...", fmt::format("{} more", unlisted)});
    text += fmt::format("\n{} makes {} to {}\n{}", name, Count(side.count, "store"), trace->cell, Table(stores));
  }
  if (!trace->obstacle.empty()) return fmt::format("{}\n{} cannot be traced: {}\n", text, trace->cell, trace->obstacle);
  return text;
}

}  // namespace

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c != '\n' && ((c >= 0 && c < ' ') || c == '\x7f'); }, '?');
  return text;
}

std::string Colored(std::string_view text) {
  constexpr std::string_view kGreen = "32";
  constexpr std::string_view kRed = "1;31";
  constexpr std::string_view kYellow = "33";
  static constexpr auto kOpenings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"proved", kGreen},
                                                                    {"tested", kGreen},
                                                                    {"the gate passed", kGreen},
                                                                    {"refuted", kRed},
                                                                    {"fault", kRed},
                                                                    {"tircheck", kRed},
                                                                    {"new", kRed},
                                                                    {"first guilty pass", kRed},
                                                                    {"the gate failed", kRed},
                                                                    {"invalid", kYellow},
                                                                    {"unknown", kYellow},
                                                                    {"known", kYellow},
                                                                    {"  replay", "1"},
                                                                    {"  input", "1"}});
  return Join(std::views::split(text, '\n') | std::ranges::to<std::vector>(), "\n", [](const auto& part) {
    const std::string_view line(part);
    for (const auto& [words, style] : kOpenings) {
      const std::string_view rest = line.substr(std::min(words.size(), line.size()));
      if (line.starts_with(words) && (rest.empty() || rest[0] == ':' || rest.starts_with("  ")))
        return fmt::format("\x1b[{}m{}\x1b[0m{}", style, words, rest);
    }
    return std::string(line);
  });
}

std::string Describe(const Record& record) {
  const Verdict& verdict = record.verdict;
  std::string text = fmt::format("{}: {}\n", NameOf(verdict.status), Sentence(record));
  if (verdict.status == Status::kProved)
    text +=
        fmt::format("  scope: {}, floats: {}, method: {}\n", ScopeOf(verdict), NameOf(verdict.floats), verdict.method);
  if (!verdict.fixed.empty()) text += "  only for: " + Join(verdict.fixed) + "\n";
  for (const std::string& assumption : verdict.assumptions) text += "  assuming: " + assumption + "\n";
  if (!verdict.unrun.empty()) {
    text += fmt::format("  {} of the {} never ran:\n", verdict.unrun.size(), Count(verdict.stores, "store"));
    for (const Scene& store : verdict.unrun | std::views::take(kShownValues)) text += "  " + Table({store});
    if (verdict.unrun.size() > kShownValues) text += "    ...\n";
  }
  if (verdict.witness)
    text += DescribeWitness(*verdict.witness) + (record.replay.empty() ? "" : "  replay: " + record.replay + "\n");
  return Printable(text + DescribeTrace(verdict.trace, {"before", "after"}));
}

std::string Headline(const Record& record) {
  const std::string label = record.pass.empty() ? record.after : fmt::format("{:24} {}", record.pass, record.after);
  return Printable(fmt::format("{:8} {}{}\n", NameOf(record.verdict.status), label,
                               record.verdict.passes() ? "" : ": " + Sentence(record)));
}

std::string Summarize(const std::vector<Record>& records) {
  std::map<Status, int> counts;
  std::map<std::string, int> reasons;
  int unreadable = 0;
  for (const Record& record : records) {
    if (!record.error.empty()) {
      ++unreadable;
      continue;
    }
    const Verdict& verdict = record.verdict;
    ++counts[verdict.status];
    // Where it happened would make every reason a different one.
    const std::string reason =
        verdict.reason.substr(0, std::min(verdict.reason.find(", in "), verdict.reason.find(" (")));
    if (verdict.status == Status::kUnknown || verdict.status == Status::kInvalid)
      ++reasons[fmt::format("{}: {}", NameOf(verdict.status), reason)];
  }
  std::string text = Count(std::ssize(records), "pair") + ":";
  for (const auto& [status, count] : counts) text += fmt::format(" {} {},", count, NameOf(status));
  if (unreadable > 0) text += fmt::format(" {} unreadable,", unreadable);
  text.back() = '\n';
  for (const auto& [reason, count] : reasons) text += fmt::format("  {} {}\n", count, reason);
  return Printable(text);
}

std::string Describe(const Execution& execution) {
  std::string text;
  if (execution.fault)
    text = fmt::format("fault: {}\n\n{}", NameOf(*execution.fault), Table({execution.scene, execution.rival})) +
           (execution.values.empty() ? "" : "\n");
  for (const InputValue& value : execution.values) text += (execution.fault ? "  " : "") + Show(value) + "\n";
  if (execution.returned) text += Show(*execution.returned) + "\n";
  std::map<std::string, int> calls;
  for (const std::string& name : execution.external_calls) ++calls[name];
  for (const auto& [name, count] : calls)
    text += fmt::format("{} to {}, whose effects were made up\n", Count(count, "call"), name);
  return Printable(text + DescribeTrace(execution.trace, {"the program"}));
}

std::string Describe(const RemapVerdict& verdict) {
  std::string text = fmt::format("{}: {}", NameOf(verdict.status), verdict.reason);
  if (const std::optional<RemapWitness>& witness = verdict.witness) {
    const auto show = [](const auto& size) { return fmt::format("{} = {}", size.first, size.second); };
    return Printable(fmt::format("{} ({})\n{}", text, witness->kind,
                                 witness->sizes.empty() ? "" : "  where " + Join(witness->sizes, ", ", show) + "\n"));
  }
  text += "\n";
  if (verdict.shape) {
    text += fmt::format("  shape: [{}]\n  padding: {}\n", Join(*verdict.shape),
                        verdict.padding == "0" ? "none" : verdict.padding);
  } else if (verdict.status == Status::kProved) {
    text += "  shape: none could be worked out; --to checks one\n";
  }
  if (verdict.status == Status::kProved)
    text += fmt::format("  scope: {}, method: {}\n", ScopeOf(verdict), verdict.method);
  for (const std::string& assumption : verdict.assumptions) text += "  assuming: " + assumption + "\n";
  return Printable(text);
}

}  // namespace tircheck::report
