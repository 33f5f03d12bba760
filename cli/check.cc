// `tircheck check`: one pair, a folder of dumps, or a list of pairs.
#include "verifier/check.h"

#include <fmt/core.h>

#include <chrono>
#include <filesystem>

#include "cli/commands.h"
#include "cli/in_order.h"
#include "cli/outputs.h"
#include "cli/pair_lists.h"
#include "ir/error.h"
#include "ir/read.h"
#include "report/json.h"
#include "report/replay.h"
#include "report/terminal.h"
#include "verifier/preconditions/preconditions.h"

namespace tircheck::cli {
namespace {

using report::Record;

Record Judge(const Request& request, const Pair& pair, const Options& common) {
  const auto start = std::chrono::steady_clock::now();
  const Options options = OptionsOf(pair, common);
  Record record{pair.before, pair.after, options.pass};
  record.replay = report::ReplayCommand(pair.before, pair.after, options);
  try {
    const ir::Module before = ir::ReadModule(pair.before);
    const ir::Module after = ir::ReadModule(pair.after);
    record.verdict = check(before, after, options);
    ListPair(request, before, after, record.verdict);
  } catch (const InputError& error) {
    record.error = error.what();
  } catch (const Unsupported& construct) {
    record.verdict.reason = std::string("cannot read ") + construct.what();
  }
  record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return record;
}

std::vector<Pair> FindPairs(const Request& request) {
  const std::vector<std::string>& paths = request.paths;
  if (!request.pairs_file.empty() && paths.empty()) return ReadPairList(request.pairs_file);
  if (request.pairs_file.empty() && paths.size() == 2) return {{paths[0], paths[1]}};
  if (request.pairs_file.empty() && paths.size() == 1 && !std::filesystem::is_regular_file(paths[0]))
    return PairsInFolder(paths[0]);
  throw InputError("check takes two files, one folder, --pairs FILE or --database DIR");
}

}  // namespace

int Check(const Request& request) {
  const bool is_single = request.paths.size() == 2;
  // In a chain of dumps one pass changes the layout, and the map would refute all the others.
  if (!is_single && !request.options.remaps.empty())
    throw InputError("--remap is for one pair; in a list, give that pair a remap key");
  if (!is_single && !request.options.trace.empty()) throw InputError("--trace is for one pair");
  Options options = request.options;
  options.allows_unused = !is_single;
  verifier::ReadPreconditions(options);
  if (!request.database.folder.empty()) return CheckDatabase(request, options);
  std::vector<Pair> pairs = FindPairs(request);
  NoteNextPasses(pairs, request.options.pass);
  ExitStatus status = kPassed;
  std::vector<Record> records;
  Outputs outputs(request, is_single);
  JudgeInOrder(
      pairs.size(), request.jobs, [&](size_t i) { return Judge(request, pairs[i], options); },
      [&](Record record) {
        status = Worse(status, StatusOf(record));
        if (!record.error.empty()) PrintError("tircheck: " + record.error + "\n");
        if (request.json) {
          Print(report::ToJson(record));
        } else if (record.error.empty()) {
          Print(is_single ? report::Describe(record) : report::Headline(record));
        }
        outputs.Add(record);
        records.push_back(std::move(record));
      });
  std::string failures;
  std::string summary = report::Summarize(records);
  for (const Record& record : records) {
    if (StatusOf(record) != kRefuted || is_single) continue;
    if (failures.empty() && request.pairs_file.empty())
      summary +=
          report::Printable(fmt::format("first guilty pass: {}\n", record.pass.empty() ? record.after : record.pass));
    failures += "\n" + report::Describe(record);
  }
  if (!is_single && !request.json) Print(failures + "\n" + summary);
  outputs.Finish(summary);
  return status;
}

}  // namespace tircheck::cli
