// tircheck_mutants: changes `after` in right pairs, and counts the mutants that are proved though runs show them to
// differ. There must be none. Each mutant depends on the seed and its number alone, so `--only` repeats one.
#include <fmt/core.h>
#include <rapidcheck.h>
#include <rapidjson/ostreamwrapper.h>
#include <rapidjson/writer.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "cli/pair_lists.h"
#include "cli/process.h"
#include "ir/error.h"
#include "ir/print.h"
#include "opt/opt.h"
#include "report/record.h"
#include "tests/generator.h"
#include "tests/mutator.h"
#include "tests/second_opinion.h"
#include "tests/support.h"
#include "verifier/execute.h"

namespace tircheck::test {
namespace {

namespace fs = std::filesystem;
using Status = Verdict::Status;

struct Request {
  std::string pairs_file;
  int count = 1000;
  int generated = 0;
  uint64_t seed = 0;
  int jobs = 1;
  double timeout_seconds = 2;
  std::optional<int> only;
  std::string folder;
  bool saves_proofs = false;
  bool is_verbose = false;
};

/// A right pair.
struct Parent {
  std::string name;
  ir::Module before;
  ir::Module after;
  Options options = {};
};

/// A program that faults on every input would make all its mutants vacuous.
ir::Module GenerateDefined(uint64_t seed) {
  for (;; ++seed) {
    const std::string body = rc::gen::exec(GenerateBody)(rc::Random(seed), rc::kNominalSize).value();
    ir::Module program = Program(kGeneratedParams, body);
    if (!Execute(program, {}, {}).fault) return program;
  }
}

Parent Generate(uint64_t seed) {
  const ir::Module program = GenerateDefined(seed);
  try {
    return {"generated", program, seed % 2 == 0 ? program : opt::Transform(program, {"LowerMatchBuffer"}).module};
  } catch (const passes::Refusal&) {
    return {"generated", program, program};
  }
}

class Campaign {
 public:
  explicit Campaign(const Request& request) : request_(request) {
    if (!request.folder.empty()) fs::create_directories(request.folder);
    if (!request.folder.empty()) saved_.open(fs::path(request.folder) / "pairs.jsonl");
    if (request.count == 0) return;
    pairs_ = cli::ReadPairList(request.pairs_file);
    cli::NoteNextPasses(pairs_, "");
    for (const cli::Pair& pair : pairs_) {
      for (const std::string& path : {pair.before, pair.after}) {
        if (!modules_.contains(path)) modules_.emplace(path, ir::ReadModule(path));
      }
    }
  }

  /// Returns whether the checker stood the test.
  bool Run() {
    std::atomic<int> next = request_.only.value_or(0);
    const int end = request_.only ? *request_.only + 1 : request_.count + request_.generated;
    std::vector<std::jthread> workers;
    while (std::ssize(workers) < request_.jobs) {
      workers.emplace_back([&] {
        for (int number = next++; number < end; number = next++) Try(number);
      });
    }
    workers.clear();
    Summarize();
    return counts_["mutants"] > 0 && counts_["differ, but proved"] == 0 && counts_["threw"] == 0;
  }

 private:
  Parent ParentOf(int number, uint64_t seed) const {
    if (number >= request_.count) return Generate(seed);
    const cli::Pair& pair = pairs_[seed % pairs_.size()];
    return {pair.after, modules_.at(pair.before), modules_.at(pair.after), cli::OptionsOf(pair, {})};
  }

  void Try(int number) {
    Parent parent = ParentOf(number, interpreter::Mix(request_.seed, number, 0));
    parent.options.timeout_seconds = request_.timeout_seconds;
    parent.options.allows_unused = true;
    const std::optional<Mutant> mutant = Mutate(parent.after, interpreter::Mix(request_.seed, number, 1));
    if (!mutant) return;
    const std::string title = fmt::format("mutant {} of {}: {}", number, parent.name, mutant->change);
    if (request_.is_verbose) fmt::print(stderr, "{}\n", title);
    try {
      const Opinions opinions = CheckTwice(parent.before, mutant->module, parent.options);
      const std::lock_guard lock(mutex_);
      Count(opinions, mutant->family);
      if (opinions.dissent || request_.only) fmt::print("{}\n{}\n", title, Describe(opinions));
      if (opinions.dissent || request_.only || (request_.saves_proofs && opinions.verdict.status == Status::kProved))
        Save(number, parent, mutant->module);
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      ++counts_["threw"];
      fmt::print("{}\nthrew: {}\n\n", title, error.what());
      Save(number, parent, mutant->module);
    }
    std::fflush(stdout);
  }

  void Count(const Opinions& opinions, std::string_view family) {
    const Verdict& verdict = opinions.verdict;
    const std::string status(NameOf(verdict.status));
    ++counts_["mutants"];
    ++counts_[fmt::format("mutants by {}", family)];
    if (opinions.differs()) {
      ++counts_["differ"];
      ++counts_[(opinions.dissent ? "differ, but " : "differ, and ") + status];
    } else {
      ++counts_["show no difference"];
      ++counts_["show no difference, and " + status];
    }
    if (verdict.status == Status::kProved) ++counts_["proved by " + verdict.method];
    if (opinions.is_wrong_proof()) ++counts_[fmt::format("differ, but proved for {}", report::ScopeOf(verdict))];
  }

  void Save(int number, const Parent& parent, const ir::Module& mutant) {
    if (request_.folder.empty()) return;
    const fs::path folder = request_.folder;
    std::ofstream(folder / fmt::format("{}-before.py", number)) << ir::PrintModule(parent.before);
    std::ofstream(folder / fmt::format("{}-after.py", number)) << ir::PrintModule(mutant);
    rapidjson::OStreamWrapper stream(saved_);
    rapidjson::Writer line(stream);
    const auto field = [&](const std::string& key, const std::string& text) {
      line.Key(key.c_str());
      line.String(text.c_str());
    };
    line.StartObject();
    for (const char* side : {"before", "after"}) field(side, fmt::format("{}-{}.py", number, side));
    field("parent", parent.name);
    field("pass", parent.options.pass);
    field("floats", std::string(report::NameOf(parent.options.floats)));
    line.Key("sizes");
    line.StartObject();
    for (const auto& [name, value] : parent.options.sizes) {
      line.Key(name.c_str());
      line.Int64(value);
    }
    line.EndObject();
    line.Key("remap");
    line.StartObject();
    for (const auto& [name, map] : parent.options.remaps) field(name, map);
    line.EndObject();
    line.EndObject();
    saved_ << std::endl;
  }

  void Summarize() {
    counts_.try_emplace("differ, but proved");
    for (const auto& [name, count] : counts_) fmt::print("{:7} {}\n", count, name);
    if (counts_["differ"] > 0)
      fmt::print("{:.2f}% of those that differ are refuted\n",
                 100.0 * counts_["differ, and refuted"] / counts_["differ"]);
  }

  const Request& request_;
  std::vector<cli::Pair> pairs_;
  std::map<std::string, ir::Module> modules_;
  std::mutex mutex_;
  std::map<std::string, int> counts_;
  std::ofstream saved_;
};

int Main(int argc, char** argv) {
  Request request;
  CLI::App app("Checks that no mutant is proved which runs show to differ. Exits 1 if one is.", "tircheck_mutants");
  app.add_option("pairs", request.pairs_file, "Right pairs, listed as for `tircheck check --pairs`");
  app.add_option("--count", request.count, "Mutants of those pairs (default 1000)")->check(CLI::NonNegativeNumber);
  app.add_option("--generated", request.generated, "Mutants of generated programs")->check(CLI::NonNegativeNumber);
  app.add_option("--seed", request.seed, "Decides every mutant");
  app.add_option("--jobs", request.jobs, "Mutants judged at once")->check(CLI::Range(1, 1024));
  app.add_option("--timeout", request.timeout_seconds, "Seconds for each check (default 2)");
  app.add_option("--only", request.only, "Judge the mutant of this number alone")->check(CLI::NonNegativeNumber);
  CLI::Option* save =
      app.add_option("--save", request.folder, "A folder for the mutants that were not rightly refuted");
  app.add_flag("--save-proofs", request.saves_proofs, "Save every mutant that is proved, too")->needs(save);
  app.add_flag("--verbose", request.is_verbose, "Name each mutant before it is judged");
  try {
    app.parse(argc, argv);
    if (request.pairs_file.empty()) request.count = 0;
    return Campaign(request).Run() ? 0 : 1;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tircheck_mutants: {}\n", error.what());
    return 2;
  }
}

}  // namespace
}  // namespace tircheck::test

int main(int argc, char** argv) {
  tircheck::cli::TuneProcess();
  return tircheck::test::Main(argc, argv);
}
