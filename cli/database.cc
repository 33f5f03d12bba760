// `tircheck check --database`: every record of a MetaSchedule database.
#include "tuning/database.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/in_order.h"
#include "cli/outputs.h"
#include "ir/error.h"
#include "ir/text.h"
#include "report/json.h"
#include "report/terminal.h"

namespace tircheck::cli {

int CheckDatabase(const Request& request, const Options& options) {
  const DatabaseOptions& given = request.database;
  if (!request.paths.empty() || !request.pairs_file.empty()) throw InputError("--database takes no other files");
  tuning::Database database(given.folder, given.python);
  if (!given.cleaned.empty()) tuning::Database::RequireVacant(given.cleaned);
  ExitStatus status = database.size() == 0 ? kUndecided : kPassed;
  std::vector<report::Record> records;
  std::vector<bool> is_kept;
  Outputs outputs(request, false);
  JudgeInOrder(
      database.size(), request.jobs, [&](size_t i) { return database.Judge(i, options, given.save_folder); },
      [&](report::Record record) {
        const ExitStatus own = StatusOf(record);
        status = Worse(status, own);
        is_kept.push_back(own != kRefuted);
        if (own == kUnusable) PrintError("tircheck: " + record.error + "\n");
        outputs.Add(record);
        if (request.json) {
          Print(report::ToJson(record));
        } else if (own == kRefuted || own == kUndecided) {
          Print(fmt::format("{}\n{}\n", record.after, report::Describe(record)));
        }
        records.push_back(
            {.verdict = {.status = record.verdict.status, .reason = record.verdict.reason}, .error = record.error});
      });
  const std::string summary = records.empty() ? "the database has no records\n" : report::Summarize(records);
  if (!request.json) Print(summary);
  outputs.Finish(summary);
  if (given.cleaned.empty()) return status;
  database.WriteCopy(given.cleaned, is_kept);
  if (!request.json) {
    Print(
        fmt::format("{} has the {} not refuted\n", given.cleaned, Count(std::ranges::count(is_kept, true), "record")));
  }
  return status;
}

}  // namespace tircheck::cli
