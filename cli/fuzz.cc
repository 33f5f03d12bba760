// `tircheck fuzz`: a campaign, its progress and its summary.
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <set>

#include "cli/commands.h"
#include "fuzz/baseline.h"
#include "fuzz/campaign/coordinator.h"
#include "fuzz/corpus.h"
#include "ir/error.h"
#include "ir/text.h"
#include "worker/parallel.h"

namespace tircheck::cli {
namespace {

using Clock = std::chrono::steady_clock;
using fuzz::StoredFinding;

constexpr double kDefaultSeconds = 600;
constexpr size_t kShownReasons = 8;

volatile std::sig_atomic_t is_interrupted = 0;

class Reporter {
 public:
  Reporter(fuzz::Store& store, std::filesystem::path folder, std::vector<fuzz::Signature> baseline)
      : store_(store), folder_(std::move(folder)), baseline_(std::move(baseline)), first_case_(store.Count("cases")) {
    Export(false);
  }

  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// Writes the folders of new findings, and says how far the campaign has come.
  void Update() {
    Export(true);
    if (seconds() < next_progress_) return;
    next_progress_ = seconds() + (is_terminal_ ? 0.5 : 30);
    const int64_t cases = store_.Count("cases");
    const std::string line = fmt::format("{:.0f} s: {}, {:.0f} a second, {}", seconds(), Count(cases, "case"),
                                         static_cast<double>(cases - first_case_) / seconds(),
                                         Count(std::ssize(store_.findings()), "finding"));
    is_terminal_ ? ShowProgress(line) : PrintError(line + "\n");
  }

  ExitStatus Conclude(const Request& request) {
    const bool as_json = request.json;
    std::vector<report::Row> rows;
    std::vector<StoredFinding> findings = store_.findings();
    std::ranges::sort(findings, {}, &StoredFinding::name);
    std::set<std::string> passes;
    int fresh = 0;
    for (const auto& [name, cases, finding] : findings) {
      passes.insert(finding.signature.pass);
      fresh += IsKnown(finding) ? 0 : 1;
      if (request.pages.any()) rows.push_back(RowOf(store_.Whole(name), PathOf(name), IsKnown(finding)));
      Print(as_json ? VerdictLine(finding, PathOf(name), cases, IsKnown(finding))
                    : fmt::format("{:6}{:11}{:>7}  {}  {}\n", IsKnown(finding) ? "known" : "new", finding.ClassName(),
                                  cases, PathOf(name),
                                  finding.signature.cause.empty() ? "" : "(" + Join(finding.signature.cause) + ")"));
    }
    std::map<std::string, int64_t> counts = store_.Counts();
    std::string text =
        fmt::format("{}{}: {} judged, with {}; {} invalid. {} and {} known, in {}.\n",
                    findings.empty() || as_json ? "" : "\n", Count(counts["cases"], "case"), counts["judged"],
                    Count(counts["pairs"], "pair"), counts["invalid"], Count(fresh, "new finding"),
                    findings.size() - fresh, passes.size() == 1 ? "1 pass" : fmt::format("{} passes", passes.size()));
    std::multimap<int64_t, std::string, std::greater<>> reasons;
    for (const auto& [name, count] : counts) {
      // A primitive's refusal is no news.
      const bool is_plain_refusal = name.starts_with("refused: ") && name.rfind(':') == name.find(':');
      if (name.find(':') != std::string::npos) reasons.emplace(is_plain_refusal ? 0 : count, name);
    }
    size_t shown = 0;
    for (const auto& [count, name] : reasons) {
      if (count > 0 && shown++ < kShownReasons) text += fmt::format("{:>9}  {}\n", count, name);
    }
    if (counts["judged"] == 0) text += "Nothing was judged.\n";
    as_json ? PrintError(text) : Print(text);
    text.erase(0, text.find_first_not_of('\n'));
    const bool is_idle = counts["judged"] == 0;
    rows.push_back({.verdict = is_idle ? "failed" : "tested",
                    .subject = "the other cases",
                    .text = text,
                    .seconds = seconds(),
                    .fails = is_idle});
    WritePages(request.pages, request.title, text, rows);
    return fresh > 0 ? kRefuted : counts["judged"] == 0 ? kUndecided : kPassed;
  }

 private:
  std::string PathOf(const std::string& name) const { return folder_ / "findings" / name; }
  bool IsKnown(const fuzz::Finding& finding) const {
    return std::ranges::any_of(baseline_,
                               [&](const fuzz::Signature& known) { return known.Explains(finding.signature); });
  }

  void Export(bool announces) {
    const std::vector<StoredFinding>& findings = store_.findings();
    if (exported_ == findings.size() && announces) return;
    for (; exported_ < findings.size(); ++exported_) {
      const auto& [name, cases, finding] = findings[exported_];
      WriteFolder(store_.Whole(name), PathOf(name));
      if (announces && !IsKnown(finding))
        PrintError(fmt::format("{:.0f} s: {}\n", seconds(), finding.text.substr(0, finding.text.find('\n'))));
    }
    std::vector<fuzz::Signature> signatures = baseline_;
    for (const StoredFinding& stored : findings) signatures.push_back(stored.finding.signature);
    WriteBaseline(folder_ / "baseline.json", signatures);
  }

  fuzz::Store& store_;
  std::filesystem::path folder_;
  std::vector<fuzz::Signature> baseline_;
  int64_t first_case_;
  Clock::time_point start_ = Clock::now();
  bool is_terminal_ = CanShowProgress();
  double next_progress_ = is_terminal_ ? 0.5 : 30;
  size_t exported_ = 0;
};

}  // namespace

int Fuzz(const Request& request) {
  const FuzzOptions& given = request.fuzz;
  if (given.target) fuzz::BatchSizeOf(*given.target);
  if (!given.target && !std::filesystem::exists(std::filesystem::path(given.out) / "campaign.db"))
    throw InputError("a new campaign needs --target");
  const auto programs = given.corpus.empty() ? std::nullopt : std::optional(fuzz::ReadCorpus(given.corpus));
  std::vector<fuzz::Signature> baseline;
  if (!given.baseline.empty()) baseline = fuzz::ReadBaseline(given.baseline);
  // Past a limit on the size of files, a write then fails as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  fuzz::Store store(given.out);
  fuzz::Task model{fmt::format("{} {} {}", TIRCHECK_VERSION, getpid(), Clock::now().time_since_epoch().count())};
  std::vector<std::string> corpus;
  store.Together([&] {
    model.setup = {store.Setting("target", given.target, ""), given.python,
                   store.Setting("floats", given.floats, "real") == "exact" ? FloatMode::kExact : FloatMode::kReal,
                   given.timeout};
    model.seed =
        std::stoull(store.Setting("seed", given.seed ? std::optional(std::to_string(*given.seed)) : std::nullopt, "0"));
    corpus = store.Corpus(programs);
  });
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const std::string python = given.python.empty() ? "python3" : given.python;
  const int jobs = request.jobs > 0 ? request.jobs : static_cast<int>(worker::CountCores());
  const std::unique_ptr<fuzz::Pool> pool = given.scheduler.empty()
                                               ? fuzz::OpenLocalPool(program, python, jobs)
                                               : fuzz::OpenDaskPool(program, python, given.scheduler);
  Reporter reporter(store, given.out, std::move(baseline));
  fuzz::Coordinator coordinator(store, *pool, model, std::move(corpus), given.cases.value_or(UINT64_MAX));
  const double seconds = given.seconds.value_or(given.cases ? 1e18 : kDefaultSeconds);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { is_interrupted = 1; });
  for (bool has_more = true; has_more && is_interrupted == 0; reporter.Update())
    has_more = coordinator.Advance(reporter.seconds() < seconds);
  const ExitStatus status = reporter.Conclude(request);
  if (is_interrupted == 0) return status;
  PrintError("Interrupted. The same command goes on from here.\n");
  return status == kRefuted ? kRefuted : kUndecided;
}

}  // namespace tircheck::cli
