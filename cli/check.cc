// `tircheck check`: one pair, a folder of dumps, or a list of pairs.
#include "verifier/check.h"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <future>
#include <thread>

#include "cli/commands.h"
#include "cli/pair_lists.h"
#include "ir/error.h"
#include "ir/read.h"
#include "report/json.h"
#include "report/replay.h"
#include "report/terminal.h"

namespace tircheck::cli {
namespace {

using report::Record;

Record Judge(const Pair& pair, const Options& common) {
  const auto start = std::chrono::steady_clock::now();
  const Options options = OptionsOf(pair, common);
  Record record{pair.before, pair.after, options.pass};
  record.replay = report::ReplayCommand(pair.before, pair.after, options);
  try {
    const ir::Module before = ir::ReadModule(pair.before);
    record.verdict = check(before, ir::ReadModule(pair.after), options);
  } catch (const InputError& error) {
    record.error = error.what();
  } catch (const Unsupported& construct) {
    record.verdict.reason = std::string("cannot read ") + construct.what();
  }
  record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return record;
}

/// Judges on `jobs` threads, and hands each record to `report` in the order of the pairs.
template <typename Report>
void JudgeAll(const std::vector<Pair>& pairs, const Options& options, size_t jobs, Report report) {
  if (std::min(jobs, pairs.size()) == 1) {
    for (const Pair& pair : pairs) report(Judge(pair, options));
    return;
  }
  std::vector<std::packaged_task<Record()>> tasks;
  std::vector<std::future<Record>> records;
  for (const Pair& pair : pairs)
    records.push_back(tasks.emplace_back([&] { return Judge(pair, options); }).get_future());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers;
  while (workers.size() < std::min(jobs, pairs.size())) {
    workers.emplace_back([&](const std::stop_token& stop) {
      for (size_t i = next++; i < tasks.size() && !stop.stop_requested(); i = next++) tasks[i]();
    });
  }
  for (std::future<Record>& record : records) report(record.get());
}

std::vector<Pair> FindPairs(const Request& request) {
  const std::vector<std::string>& paths = request.paths;
  if (!request.pairs_file.empty() && paths.empty()) return ReadPairList(request.pairs_file);
  if (request.pairs_file.empty() && paths.size() == 2) return {{paths[0], paths[1]}};
  if (request.pairs_file.empty() && paths.size() == 1 && !std::filesystem::is_regular_file(paths[0]))
    return PairsInFolder(paths[0]);
  throw InputError("check takes two files, one folder, or --pairs FILE");
}

}  // namespace

int Check(const Request& request) {
  std::vector<Pair> pairs = FindPairs(request);
  NoteNextPasses(pairs, request.options.pass);
  const bool is_single = request.paths.size() == 2;
  // In a chain of dumps one pass changes the layout, and the map would refute all the others.
  if (!is_single && !request.options.remaps.empty())
    throw InputError("--remap is for one pair; in a list, give that pair a remap key");
  Options options = request.options;
  options.allows_unused = !is_single;
  ExitStatus status = kPassed;
  std::vector<Record> records;
  JudgeAll(pairs, options, request.jobs > 0 ? request.jobs : std::max(std::thread::hardware_concurrency(), 1U),
           [&](Record record) {
             status = Worse(status, StatusOf(record));
             if (!record.error.empty()) fmt::print(stderr, "tircheck: {}\n", record.error);
             if (request.json) {
               Print(report::ToJson(record));
             } else if (record.error.empty()) {
               Print(is_single ? report::Describe(record) : report::Headline(record));
             }
             records.push_back(std::move(record));
           });
  if (is_single || request.json) return status;
  const Record* first_guilty = nullptr;
  for (const Record& record : records) {
    if (StatusOf(record) != kRefuted) continue;
    Print("\n" + report::Describe(record));
    if (!first_guilty) first_guilty = &record;
  }
  Print("\n" + report::Summarize(records));
  if (first_guilty && request.pairs_file.empty()) {
    Print(
        fmt::format("first guilty pass: {}\n", first_guilty->pass.empty() ? first_guilty->after : first_guilty->pass));
  }
  return status;
}

}  // namespace tircheck::cli
