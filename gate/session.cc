#include "gate/session.h"

#include <cstdlib>
#include <fstream>
#include <set>

#include "gate/baseline.h"
#include "ir/read.h"
#include "ir/text.h"
#include "report/fields.h"
#include "report/files.h"
#include "verifier/preconditions/preconditions.h"

namespace tircheck::gate {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStartup = R"(import os
import sys


def join():
    here = os.path.dirname(__file__)
    path = [entry for entry in sys.path if entry != here]
    if os.environ.get("TIRCHECK_GATE") == here:
        with open(os.path.join(here, "fallback")) as file:
            sys.path.extend(file.read().splitlines())
        try:
            from tircheck._gate import join

            join(here)
        except Exception as error:
            with open(os.path.join(here, "absentees"), "a") as file:
                file.write(f"{sys.executable}: {error}\n")
    sys.path[:] = path
    # This file hides any other of its name.
    own = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ModuleNotFoundError as error:
        sys.modules["sitecustomize"] = own
        if error.name != "sitecustomize":
            raise


join()
)";

/// What the processes that judge need.
void VisitSettings(auto& settings, auto& field) {
  field("assumptions", settings.options.assumptions);
  field("aliasing", settings.options.aliasing);
  field("strict_overflow", settings.options.strict_overflow);
  field.Choice("floats", settings.options.floats);
  field("seed", settings.options.seed);
  field("timeout", settings.options.timeout_seconds);
  field("preconditions", settings.options.preconditions_file);
  field("cache_folder", settings.cache_folder);
  field("junit_file", settings.junit_file);
  field("html_file", settings.html_file);
  field("baseline", settings.baseline);
  field("updates_baseline", settings.updates_baseline);
  field("strict", settings.strict);
  field("only_passes", settings.only_passes);
  field("only_functions", settings.only_functions);
  field("required_passes", settings.required_passes);
  field("save_folder", settings.save_folder);
}

}  // namespace

Session Session::Create(Settings settings, const std::string& fallback) {
  if (settings.updates_baseline && settings.baseline.empty())
    throw InputError("name the baseline that is to be updated");
  if (settings.save_folder.empty()) throw InputError("the folder for failing pairs has no name");
  // A bad baseline is reported before the run, and a file that is no baseline is never overwritten.
  if (!settings.updates_baseline || fs::exists(settings.baseline)) static_cast<void>(Baseline(settings.baseline));
  verifier::ReadPreconditions(settings.options);
  // The watched program may change its folder.
  for (std::string* path : {&settings.baseline, &settings.save_folder, &settings.cache_folder, &settings.junit_file,
                            &settings.html_file, &settings.options.preconditions_file}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }
  std::error_code error;
  if (!settings.cache_folder.empty()) fs::create_directories(settings.cache_folder, error);
  if (error) throw InputError(settings.cache_folder + ": " + error.message());
  std::string name = fs::absolute(fs::temp_directory_path(error) / "tircheck-XXXXXX").lexically_normal();
  if (error || !mkdtemp(name.data())) throw InputError("cannot make a temporary folder; set TMPDIR");
  const fs::path folder = name;
  report::FieldWriter writer;
  VisitSettings(settings, writer);
  report::WriteFile(folder / "settings.json", writer.Finish());
  report::WriteFile(folder / "journal.jsonl", "");
  report::WriteFile(folder / "fallback", fallback);
  report::WriteFile(folder / "sitecustomize.py", kStartup);
  return Session(folder);
}

Session::Session(fs::path folder) : folder_(std::move(folder)) {
  const std::string path = folder_ / "settings.json";
  const rapidjson::Document document = report::ParseJson(ir::ReadText(path), path);
  const report::FieldReader reader(document, path);
  VisitSettings(settings_, reader);
  Options& options = settings_.options;
  if (!options.preconditions_file.empty()) verifier::ReadPreconditions(options);
}

std::map<std::string, std::string> Session::Environment() const {
  const char* old = std::getenv("PYTHONPATH");
  return {{"TIRCHECK_GATE", folder_}, {"PYTHONPATH", folder_.string() + (old && *old ? std::string(":") + old : "")}};
}

void Session::Append(const std::vector<Entry>& entries) const {
  if (!entries.empty()) report::AppendToFile(folder_ / "journal.jsonl", Join(entries, "", LineOf));
}

std::vector<Entry> Session::Read(size_t& offset) const {
  const std::string path = folder_ / "journal.jsonl";
  std::ifstream journal(path);
  if (!journal.seekg(static_cast<std::streamoff>(offset))) throw InputError(path + ": the gate's journal is gone");
  std::vector<Entry> entries;
  // A line without its end is still being written.
  for (std::string line; std::getline(journal, line) && !journal.eof(); offset += line.size() + 1)
    entries.push_back(ParseEntry(line, path));
  return entries;
}

std::vector<std::string> Session::Absentees() const {
  std::ifstream file(folder_ / "absentees");
  std::set<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.insert(line);
  return {lines.begin(), lines.end()};
}

void Session::Remove() const {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

}  // namespace tircheck::gate
