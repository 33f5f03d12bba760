#include "fuzz/finding.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/reproducer.h"
#include "ir/print.h"
#include "ir/read.h"
#include "ir/text.h"
#include "report/fields.h"
#include "report/files.h"
#include "report/json.h"
#include "report/replay.h"
#include "report/terminal.h"
#include "verifier/check.h"

namespace tircheck::fuzz {
namespace {

constexpr std::string_view kInput = "input.npz/";
constexpr const char* kSource = "a finding";

void VisitFields(Finding& finding, auto& field) {
  finding.signature.VisitFields(field);
  field("text", finding.text);
  field("verdict", finding.verdict);
  field("lines", finding.lines);
  field("seconds_to_reduce", finding.seconds_to_reduce);
  field("file_names", finding.file_names);
  field("file_texts", finding.file_texts);
}

std::string ToJson(const interpreter::Array& array) {
  report::FieldWriter field;
  field("type", ToString(array.type));
  field("shape", array.shape);
  field("bytes", std::vector<int64_t>(array.bytes->begin(), array.bytes->end()));
  return field.Finish();
}

interpreter::Array ParseArray(const std::string& name, const std::string& json) {
  const rapidjson::Document document = report::ParseJson(json, kSource);
  const report::FieldReader field(document, kSource);
  const auto bytes = field.Get<std::vector<int64_t>>("bytes");
  return {name, ir::ParseType(field.Get<std::string>("type")).value_or(ir::Type{}),
          field.Get<std::vector<int64_t>>("shape"), std::make_shared<const std::string>(bytes.begin(), bytes.end())};
}

/// The verdict on the pair as it is saved, so that its lines are those of the files.
report::Record RecordOf(const Failure& failure, const Setup& setup) {
  report::Record record{"before.py", failure.after ? "after.py" : "", failure.pass, failure.verdict};
  if (!failure.after) {
    if (failure.verdict.witness)
      record.replay = report::BackendCommand(
          "before.py", {{"--target", setup.target.substr(setup.target.rfind(':') + 1)}}, failure.options);
    return record;
  }
  const Options& options = failure.options;
  try {
    Verdict verdict = check(ir::ParseModule(ir::PrintModule(failure.before), record.before),
                            ir::ParseModule(ir::PrintModule(*failure.after), record.after), options);
    if (verdict.status != Verdict::Status::kRefuted || verdict.kind != failure.verdict.kind) return record;
    record.verdict = std::move(verdict);
  } catch (const InputError&) {
    // A program can be ill-formed in ways that no script can spell.
    return record;
  }
  record.replay = report::ReplayCommand(record.before, record.after, options);
  return record;
}

std::string Draft(const Outcome& reduced, const Finding& finding, const std::string& tvm_version) {
  const Failure& failure = *reduced.failure;
  const auto block = [](const char* language, const std::string& text) {
    return fmt::format("\n````{}\n{}````\n", language, text);
  };
  std::string text = fmt::format("# [Bug] {} {}\n\n", failure.pass, failure.verdict.reason);
  if (!tvm_version.empty()) text += fmt::format("TVM {}. `python repro.py` shows it with TVM alone.\n", tvm_version);
  text += "\n## The program\n" + block("python", ir::PrintModule(reduced.taken.program));
  if (!reduced.taken.steps.empty())
    text += "\n## The steps\n" + block("python", Join(reduced.taken.steps, "\n") + "\n");
  if (reduced.taken.config != "{}")
    text += fmt::format("\nThe PassContext has the config `{}`.\n", reduced.taken.config);
  if (reduced.taken.steps.size() > 1)
    text += "\n## Before the last step\n" + block("python", ir::PrintModule(failure.before));
  if (failure.after) text += "\n## The result\n" + block("python", ir::PrintModule(*failure.after));
  return text + "\n## What is wrong\n" + block("", finding.text);
}

}  // namespace

bool Signature::Explains(const Signature& other) const {
  return pass == other.pass && kind == other.kind && std::ranges::all_of(cause, [&](const std::string& trait) {
           return std::ranges::contains(other.cause, trait);
         });
}

Signature SignatureOf(const Failure& failure) { return {failure.pass, failure.kind(), TraitsOf(failure.before)}; }

std::string Finding::ClassName() const {
  const bool is_fatal =
      signature.kind == "hang" || (signature.kind == "crash" && verdict.find(R"("witness":null)") != std::string::npos);
  return is_fatal ? signature.kind : "wrong-code";
}

Finding MakeFinding(const Outcome& reduced, const Setup& setup, const std::string& tvm_version, double seconds) {
  const Failure& failure = *reduced.failure;
  const report::Record record = RecordOf(failure, setup);
  const uint64_t lines = std::ranges::count(ir::PrintFunction(reduced.taken.program.functions[0]), '\n') - 1;
  Finding finding{SignatureOf(failure), report::Describe(record), report::ToJson(record), lines, seconds};
  const auto add = [&](const std::string& name, const std::string& text) {
    finding.file_names.push_back(name);
    finding.file_texts.push_back(text);
  };
  add("program.py", ir::PrintModule(reduced.taken.program));
  add("before.py", ir::PrintModule(failure.before));
  if (failure.after) add("after.py", ir::PrintModule(*failure.after));
  const std::optional<std::vector<interpreter::Array>> input = InputOf(record.verdict);
  for (const interpreter::Array& array : input.value_or(std::vector<interpreter::Array>{}))
    add(std::string(kInput) + array.name, ToJson(array));
  if (setup.target != "builtin") add("repro.py", WriteReproducer(reduced, record.verdict, setup));
  add("report.md", Draft(reduced, finding, tvm_version));
  return finding;
}

std::string ToJson(Finding finding) {
  report::FieldWriter field;
  VisitFields(finding, field);
  return field.Finish();
}

Finding ParseFinding(const std::string& json) {
  const rapidjson::Document document = report::ParseJson(json, kSource);
  const report::FieldReader field(document, kSource);
  Finding finding;
  VisitFields(finding, field);
  return finding;
}

std::string VerdictLine(const Finding& finding, const std::string& folder, uint64_t cases, bool is_known) {
  report::FieldWriter field;
  field("class", finding.ClassName());
  field("cause", finding.signature.cause);
  field("folder", folder);
  field("cases", cases);
  field("known", is_known);
  field("lines", finding.lines);
  field("seconds_to_reduce", finding.seconds_to_reduce);
  return finding.verdict.substr(0, finding.verdict.rfind('}')) + "," + field.Finish().substr(1) + "\n";
}

report::Row RowOf(const Finding& finding, const std::string& folder, bool is_known) {
  report::Row row = report::RowOf(finding.verdict, finding.text);
  row.subject = folder;
  row.fails = !is_known;
  row.seconds = finding.seconds_to_reduce;
  for (size_t i = 0; i < finding.file_names.size(); ++i) {
    const std::string& name = finding.file_names[i];
    if (name != "before.py" && name != "after.py") continue;
    ir::Listing& listing = row.listings[name == "after.py" ? 1 : 0];
    listing.text = finding.file_texts.at(i);
    const std::string place = R"("place":")" + name + ":";
    for (size_t at = 0; (at = finding.verdict.find(place, at)) != std::string::npos;)
      listing.marked.push_back(std::strtol(&finding.verdict[at += place.size()], nullptr, 10));
  }
  return row;
}

void WriteFolder(const Finding& finding, const std::filesystem::path& folder) {
  std::vector<interpreter::Array> input;
  for (size_t i = 0; i < finding.file_names.size(); ++i) {
    const std::string& name = finding.file_names[i];
    if (name.starts_with(kInput)) {
      input.push_back(ParseArray(name.substr(kInput.size()), finding.file_texts.at(i)));
    } else if (const auto path = folder / std::filesystem::path(name).filename(); !std::filesystem::exists(path)) {
      report::WriteFile(path, finding.file_texts.at(i));
    }
  }
  if (!input.empty() && !std::filesystem::exists(folder / "input.npz"))
    interpreter::WriteNpz(folder / "input.npz", input);
}

}  // namespace tircheck::fuzz
