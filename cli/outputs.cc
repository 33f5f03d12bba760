#include "cli/outputs.h"

#include "ir/print.h"
#include "report/files.h"

namespace tircheck::cli {

void Outputs::Add(report::Record& record) {
  const std::filesystem::path folder = request_.witness_folder;
  ++count_;
  if (!folder.empty())
    report::WriteArrays(is_single_ ? folder : folder / std::to_string(count_), record.verdict.evidence);
  if (request_.pages.any()) rows_.push_back(report::RowOf(record));
  record.verdict.evidence = {};
}

void Outputs::Finish(const std::string& summary) const { WritePages(request_.pages, request_.title, summary, rows_); }

void ListPair(const Request& request, const ir::Module& before, const ir::Module& after, Verdict& verdict) {
  if (request.pages.html.empty() || verdict.witness) return;
  const auto list = [](const ir::Module& module) {
    std::vector<const ir::Function*> functions;
    for (const ir::Function& function : module.functions) functions.push_back(&function);
    return ir::List(functions);
  };
  verdict.evidence.listings = {list(before), list(after)};
}

}  // namespace tircheck::cli
