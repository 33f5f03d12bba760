#include "fuzz/case.h"

#include "fuzz/traits.h"
#include "ir/print.h"
#include "ir/read.h"
#include "report/fields.h"
#include "verifier/check.h"

namespace tircheck::fuzz {

using Status = Verdict::Status;

std::string ToJson(const Case& given) {
  report::FieldWriter field;
  field("program", ir::PrintModule(given.program));
  field("steps", given.steps);
  field("config", given.config);
  return field.Finish();
}

Case ParseCase(const std::string& json) {
  const rapidjson::Document document = report::ParseJson(json, "a case");
  const report::FieldReader field(document, "a case");
  return {ir::ParseModule(field.Get<std::string>("program"), "program.py"),
          field.Get<std::vector<std::string>>("steps"), field.Get<std::string>("config")};
}

std::string Failure::kind() const {
  return !verdict.witness && verdict.kind == FaultKind::kNontermination ? "hang" : std::string(NameOf(*verdict.kind));
}

Failure Failure::Fatal(std::string pass, ir::Module before, bool is_hang, const std::string& how) {
  return {std::move(pass),
          {Status::kRefuted, is_hang ? FaultKind::kNontermination : FaultKind::kCrash, "",
           is_hang ? "does not return within the time limit" : "crashes: " + how},
          std::move(before)};
}

Options WithRigor(Options options, Rigor rigor) {
  if (rigor == Rigor::kSearch || rigor == Rigor::kConfirm) {
    options.screens_with = 0;
    return options;
  }
  options.tries_proofs = false;
  options.screens_with = rigor == Rigor::kScreen ? options.screens_with : 12;
  return options;
}

bool NoteVerdict(Failure candidate, Outcome& outcome) {
  const Status status = candidate.verdict.status;
  if (status == Status::kUnknown) {
    outcome.skips.push_back("unknown: " + candidate.verdict.reason);
    return true;
  }
  if (status == Status::kInvalid) {
    outcome.is_invalid = outcome.pairs == 0;
    outcome.skips.push_back("invalid: " +
                            std::string(candidate.verdict.kind ? NameOf(*candidate.verdict.kind) : "sizes"));
    return false;
  }
  ++outcome.pairs;
  if (status == Status::kRefuted) outcome.failure = std::move(candidate);
  return status != Status::kRefuted;
}

bool JudgeStep(const ir::Module& before, const ir::Module& after, Options options, Rigor rigor, Outcome& outcome) {
  if (rigor == Rigor::kScreen) AddNovelties(options.pass, before, after, outcome.novelties);
  options = WithRigor(std::move(options), rigor);
  // This also sets the size past which a pair is sampled.
  options.timeout_seconds = options.screens_with > 0 ? 2 : Options().timeout_seconds;
  Verdict verdict;
  try {
    verdict = check(before, after, options);
  } catch (const InputError& misfit) {
    verdict.reason = misfit.what();
  }
  if (verdict.status != Status::kRefuted) return NoteVerdict({.verdict = std::move(verdict)}, outcome);
  return NoteVerdict({options.pass, std::move(verdict), before, after, options}, outcome);
}

}  // namespace tircheck::fuzz
