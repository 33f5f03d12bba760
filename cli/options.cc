#include "cli/options.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "fuzz/campaign/server.h"
#include "ir/error.h"
#include "ir/text.h"
#include "opt/opt.h"
#include "smt/query_log.h"

namespace tircheck::cli {
namespace {

constexpr const char* kAbout =
    "Tells whether a transformation changed what a TVM TensorIR program computes.\n"
    "A program is a file of TVMScript or of TVM's JSON. Reading it never executes it.";

constexpr const char* kVerdicts =
    "Verdicts and exit status:\n"
    "  0  proved    after refines before on all inputs\n"
    "  0  tested    no difference on the inputs that ran\n"
    "  1  refuted   a difference, with an input that was replayed\n"
    "  3  invalid   before is ill-formed, or undefined on every input tried\n"
    "  3  unknown   a construct or a limit, which is named\n"
    "  2            a usage error, or a file that cannot be read";

constexpr const char* kCheckExamples =
    "Examples:\n"
    "  tircheck check before.json after.json --pass FlattenBuffer\n"
    "  tircheck check dumps/                 00-input.json, 01-Pass.json, ... each against the next\n"
    "  tircheck check --pairs pairs.jsonl    a line each: {\"before\": ..., \"after\": ...}\n\n";

constexpr const char* kGateFooter =
    "Example:\n  tircheck gate --require-pass MyPass -- python train.py\n\n"
    "The command's Python must have the tircheck package. Exit status:\n"
    "  1  a refutation that is not in the baseline\n"
    "     otherwise the command's own, if it failed\n"
    "  3  nothing was checked, a required pass was not judged, or with --strict a pair is undecided";

constexpr const char* kTargets =
    "Targets:\n"
    "  tvm:pipeline         TVM's lowering passes\n"
    "  tvm:schedule         its schedule primitives\n"
    "  tvm:PASS             one pass or primitive, as tvm:UnrollLoop or tvm:rfactor\n"
    "  tvm:backend:TARGET   its code for llvm, c, opencl or cuda\n"
    "  module:function      your own pass\n"
    "  builtin              tircheck's own passes\n\n"
    "Exits 1 on a finding that is not in the baseline, and 3 if nothing was judged.";

/// Options whose text needs more work than CLI11 does.
struct Spelled {
  std::vector<std::string> sizes;
  std::vector<std::string> remaps;
  std::optional<std::string> smt_folder;
};

void AddLimits(CLI::App& command, Options& options) {
  command.add_option("--assume", options.assumptions, "A condition on sizes and scalars, such as 'n % 4 == 0'")
      ->type_name("EXPR")
      ->allow_extra_args(false);
  command
      .add_option(
          "--timeout", options.timeout_seconds,
          fmt::format("Give up on a pair, a run or a map after this long (default {})", options.timeout_seconds))
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-3, 1e8).description(""));
}

void AddSeed(CLI::App& command, Options& options) {
  command.add_option("--seed", options.seed, "Decides every random choice (default 0)")->type_name("N");
}

void AddFloats(CLI::App& command, Options& options) {
  const auto set_floats = [&options](const std::string& mode) {
    options.floats = mode == "exact" ? FloatMode::kExact : FloatMode::kReal;
  };
  command
      .add_option_function<std::string>("--floats", set_floats,
                                        "real: may reorder and fuse (default); exact: the same bits")
      ->type_name("real|exact")
      ->check(CLI::IsMember({"real", "exact"}).description(""));
}

void AddStrictness(CLI::App& command, Options& options) {
  AddFloats(command, options);
  command.add_flag("--aliasing", options.aliasing, "Also let buffers overlap, unless the function has tirx.noalias");
  command.add_flag("--strict-overflow", options.strict_overflow,
                   "Refute a new overflow even if it needs an integer above 1024");
}

void AddPreconditions(CLI::App& command, Options& options) {
  command
      .add_option("--preconditions", options.preconditions_file,
                  "What holds of each function's inputs (default: tircheck.toml, if it is here)")
      ->type_name("FILE");
}

void AddPages(CLI::App& command, Request& request) {
  command.add_option("--junit", request.pages.junit, "Write the verdicts as JUnit's XML")->type_name("FILE");
  command.add_option("--html", request.pages.html, "Write a page that shows them")->type_name("FILE");
}

void AddWitness(CLI::App& command, Request& request) {
  AddPages(command, request);
  command
      .add_option("--witness", request.witness_folder,
                  "Save a failing input, and the buffers that it leads to, as .npz")
      ->type_name("DIR");
}

void AddTrace(CLI::App& command, Options& options) {
  command.add_option("--trace", options.trace, "List the stores to a cell, such as 'Z[0]'")->type_name("CELL");
}

void AddCommonOptions(CLI::App& command, Request& request, Spelled& spelled) {
  command.add_option("--size", spelled.sizes, "Fix a symbolic extent or an integer scalar")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  AddLimits(command, request.options);
  command.add_option("--emit-smt", spelled.smt_folder, "Write each query to Z3 into this folder")->type_name("DIR");
  command.add_flag("--json", request.json, "Print one JSON object a line");
}

void AddInputOptions(CLI::App& command, Request& request, Spelled& spelled) {
  Options& options = request.options;
  AddCommonOptions(command, request, spelled);
  command.add_option("--inputs", options.inputs_file, "Fix parameters to the arrays of their names")
      ->type_name("FILE.npz");
  AddSeed(command, options);
}

void AddJudgingOptions(CLI::App& command, Request& request, Spelled& spelled) {
  AddInputOptions(command, request, spelled);
  AddStrictness(command, request.options);
  AddWitness(command, request);
}

void AddGateOptions(CLI::App& command, Request& request, Spelled& /*spelled*/) {
  gate::Settings& settings = request.gate;
  const auto add_names = [&](const char* flag, std::vector<std::string>& names, const char* help) {
    command.add_option(flag, names, help)->type_name("NAME")->allow_extra_args(false);
  };
  command.footer(kGateFooter);
  command.add_option("command", request.paths, "The command to watch, after --")->required()->type_name("");
  command.add_option("--baseline", settings.baseline, "Refutations that are known, and do not fail")->type_name("FILE");
  command.add_flag("--update-baseline", settings.updates_baseline, "Write this run's refutations to the baseline");
  command.add_flag("--strict", settings.strict, "Also fail on unknown and invalid");
  add_names("--only-pass", settings.only_passes, "Judge only this pass or primitive");
  add_names("--only-func", settings.only_functions, "Judge only this function");
  add_names("--require-pass", settings.required_passes, "Fail if this pass or primitive was never judged");
  command.add_option("--save", settings.save_folder, "Where failing pairs go (default: tircheck-failures)")
      ->type_name("DIR");
  command.add_option("--cache", settings.cache_folder, "Keep verdicts here from one run to the next")->type_name("DIR");
  AddPreconditions(command, settings.options);
  AddLimits(command, settings.options);
  AddSeed(command, settings.options);
  AddStrictness(command, settings.options);
  AddPages(command, request);
}

void AddDatabaseOptions(CLI::App& command, DatabaseOptions& given) {
  CLI::Option* database =
      command.add_option("--database", given.folder, "Judge every record of a MetaSchedule database")->type_name("DIR");
  const auto add = [&](const char* flag, std::string& value, const char* type, const char* help) {
    command.add_option(flag, value, help)->type_name(type)->needs(database);
  };
  add("--cleaned", given.cleaned, "DIR", "Write a copy of it without the refuted records");
  add("--save", given.save_folder, "DIR", "Where its refuted pairs go (default: tircheck-failures)");
  add("--python", given.python, "PATH", "The Python that has TVM, which replays it (default: python3)");
}

void AddBackendOptions(CLI::App& command, Request& request, Spelled& spelled) {
  BackendOptions& given = request.backend;
  command.footer(
      "Examples:\n  tircheck backend program.py --target llvm\n"
      "  tircheck backend kernel.py --target cuda --save bundle/\n"
      "  tircheck backend bundle/      on a machine with a GPU, which needs no TVM");
  command.add_option("program", request.paths, "A program, or a bundle")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("");
  command.add_option("--target", given.target, "llvm, c, opencl or cuda, or a target of those kinds as JSON")
      ->type_name("T");
  command.add_option("--config", given.config, "The options of TVM's PassContext")->type_name("JSON");
  command.add_option("--python", given.python, "The Python that has TVM (default: python3)")->type_name("PATH");
  command.add_option("--save", given.save_folder, "Write a GPU build as a bundle")->type_name("DIR");
  command.add_option("--func", request.options.function, "Judge only this function")->type_name("NAME");
  AddInputOptions(command, request, spelled);
  AddFloats(command, request.options);
  AddWitness(command, request);
}

/// What `fuzz` and `reduce` share.
CLI::Option& AddTargetOptions(CLI::App& command, Request& request) {
  FuzzOptions& given = request.fuzz;
  CLI::Option& target = *command.add_option("--target", given.target, "See below")->type_name("TARGET");
  command.add_option("--python", given.python, "The Python that has TVM (default: python3)")->type_name("PATH");
  command.add_option("--seed", given.seed, "Decides every random choice (default 0)")->type_name("N");
  command.add_option("--floats", given.floats, "real: may reorder and fuse (default); exact: the same bits")
      ->type_name("real|exact")
      ->check(CLI::IsMember({"real", "exact"}).description(""));
  command.add_option("--timeout", given.timeout, "After this much processor time a case has hung (default 10)")
      ->type_name("SECONDS")
      ->check(CLI::Range(1e-1, 1e6).description(""));
  command.add_flag("--json", request.json, "Print one JSON object for each finding");
  command.footer(kTargets);
  return target;
}

void AddFuzzOptions(CLI::App& command, Request& request, Spelled& /*spelled*/) {
  FuzzOptions& given = request.fuzz;
  AddTargetOptions(command, request);
  command.add_option("--out", given.out, "The campaign's folder; one that exists goes on")
      ->required()
      ->type_name("DIR");
  command
      .add_option("--time", given.seconds, "How long to run, as 90s, 10m or 1h (default 10m, unless --cases is given)")
      ->transform(
          CLI::AsNumberWithUnit(std::map<std::string, double>{{"s", 1}, {"m", 60}, {"h", 3600}}).description(""))
      ->check(CLI::Range(0.0, 1e9).description(""))
      ->type_name("TIME");
  command.add_option("--cases", given.cases, "Stop when the campaign has run so many in all")
      ->type_name("N")
      ->check(CLI::Range(0.0, 1e18).description(""));
  command.add_option("--corpus", given.corpus, "Also mutate the programs in this folder")->type_name("DIR");
  command.add_option("--baseline", given.baseline, "Findings that are known, and do not fail")->type_name("FILE");
  command.add_option("--jobs,-j", request.jobs, "How many workers (default: one a core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  command.add_option("--scheduler", given.scheduler, "Run on this Dask cluster")
      ->type_name("ADDRESS")
      ->excludes("--jobs");
  AddPages(command, request);
}

void AddReduceOptions(CLI::App& command, Request& request, Spelled& /*spelled*/) {
  FuzzOptions& given = request.fuzz;
  command.add_option("program", request.paths)->required()->expected(1)->allow_extra_args(false)->type_name("");
  AddTargetOptions(command, request).required();
  command.add_option("--step", given.steps, "A step to take (default: failing ones are sought)")
      ->type_name("STEP")
      ->allow_extra_args(false);
  command.add_option("--config", given.config, "The options of TVM's PassContext")->type_name("JSON");
  command.add_option("--func", request.function, "The function (default: main, or the only one)")->type_name("NAME");
  command.add_option("--out", given.out, "Write the finding's folder")->type_name("DIR");
}

void Resolve(const Spelled& spelled, Options& options) {
  for (const std::string& list : spelled.sizes) {
    for (const std::string& size : CLI::detail::split(list, ',')) {
      const size_t equals = std::min(size.find('='), size.size());
      const char* end = size.data() + size.size();
      const auto read =
          std::from_chars(std::min(size.data() + equals + 1, end), end, options.sizes[size.substr(0, equals)]);
      if (equals == 0 || read.ec != std::errc() || read.ptr != end)
        throw InputError(fmt::format("--size: expected NAME=INTEGER, found '{}'", size));
    }
  }
  for (const std::string& remap : spelled.remaps) {
    const size_t equals = remap.find('=');
    const std::string name = CLI::detail::trim_copy(remap.substr(0, equals));
    if (equals == std::string::npos || name.empty() || name.find(':') != std::string::npos)
      throw InputError(fmt::format("--remap: expected BUFFER=LAMBDA, found '{}'", remap));
    if (!options.remaps.emplace(name, remap.substr(equals + 1)).second)
      throw InputError(fmt::format("--remap: {} is given twice", name));
  }
  if (spelled.smt_folder) smt::LogQueriesTo(*spelled.smt_folder);
  if (!options.inputs_file.empty()) options.inputs = interpreter::ReadNpz(options.inputs_file);
}

void PreparePages(const std::string& command, Request& request) {
  std::vector<std::string> subjects = request.paths;
  subjects.append_range(std::array{request.pairs_file, request.database.folder, request.fuzz.out, request.remap.map});
  std::erase(subjects, "");
  request.title = fmt::format("tircheck {} {}", command, Join(subjects, " "));
  request.options.keeps_evidence = !request.pages.html.empty() || !request.witness_folder.empty();
  for (const std::string& page : {request.pages.junit, request.pages.html}) {
    for (const std::string& subject : subjects) {
      std::error_code absent;
      if (std::filesystem::equivalent(page, subject, absent))
        throw InputError(page + " is to be read, so no report may replace it");
    }
  }
}

void AddCheckOptions(CLI::App& command, Request& request, Spelled& spelled) {
  command.footer(std::string(kCheckExamples) + kVerdicts);
  command.add_option("paths", request.paths, "BEFORE AFTER, or a folder of numbered dumps")->type_name("");
  command.add_option("--pairs", request.pairs_file, "Judge the pairs that a file lists")->type_name("FILE.jsonl");
  command.add_option("--pass", request.options.pass, "The pass that made the pair")->type_name("NAME");
  command.add_option("--func", request.options.function, "Judge only this function")->type_name("NAME");
  command.add_option("--stage", request.options.stage, "How GPU threads are read, if --pass does not tell")
      ->type_name("STAGE")
      ->check(CLI::IsMember({"schedule", "unguarded", "lowering", "finished"}));
  command
      .add_option("--tolerance", request.options.tolerance,
                  "Let floats be off by T * (1 + |before|); no proof is sought")
      ->type_name("T")
      ->check(CLI::Range(0.0, 1e8).description(""));
  command.add_option("--remap", spelled.remaps, "A parameter whose layout changes, such as 'B=lambda i, j: (j, i)'")
      ->type_name("BUFFER=LAMBDA")
      ->allow_extra_args(false);
  command.add_flag("--internals", request.options.observes_internals,
                   "If nothing leaves a function, compare what it evaluates and stores");
  command.add_flag("--prove", request.options.insists_on_proof, "Spend the time limit on proving a large pair whole");
  AddDatabaseOptions(command, request.database);
  AddPreconditions(command, request.options);
  AddJudgingOptions(command, request, spelled);
  AddTrace(command, request.options);
  command.add_option("--jobs,-j", request.jobs, "How many pairs to judge at once (default and most: one a core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
}

void AddRunOptions(CLI::App& command, Request& request, Spelled& spelled) {
  command.footer(
      "Buffers that --inputs leaves out are zeros. Without --inputs, all hold small random integers.\nExits 1 if the "
      "program is undefined on the input or raises an error.");
  command.add_option("program", request.paths)->required()->expected(1)->allow_extra_args(false)->type_name("");
  command.add_option("--outputs", request.outputs_file, "Save every buffer as it is at the end")->type_name("FILE.npz");
  command.add_option("--func", request.function, "The function to run (default: main, or the only one)")
      ->type_name("NAME");
  command.add_flag("--race-free", request.race_free, "Let GPU threads run free, and report any race between them");
  AddInputOptions(command, request, spelled);
  AddTrace(command, request.options);
}

void AddOptOptions(CLI::App& command, Request& request, Spelled& spelled) {
  command.footer(
      "Passes:\n" + opt::ListPasses() +
      "\n\nThe program goes to standard output and the verdicts to standard error. A pass that refuses exits 3.");
  command.add_option("program", request.paths)->required()->expected(1)->allow_extra_args(false)->type_name("");
  command.add_option("--pass", request.passes, "A pass to apply")->type_name("NAME[:ARGS]")->allow_extra_args(false);
  command.add_option("--func", request.options.function, "Transform only this function")->type_name("NAME");
  AddJudgingOptions(command, request, spelled);
}

void AddRemapOptions(CLI::App& command, Request& request, Spelled& spelled) {
  command.footer(
      "Example:\n  tircheck remap --shape 16,n --map 'lambda i, j: (j // 8, i, j % 8)'\n\nA name in the shape stands "
      "for every size from 1. Any other, such as a stride, for every integer that\n--assume allows. Exits 1 with a "
      "witness, such as two indices that collide.");
  command.add_option("--shape", request.remap.shape, "The buffer's extents")->required()->type_name("A,B,...");
  command.add_option("--map", request.remap.map, "Where each element goes")->required()->type_name("LAMBDA");
  command.add_option("--to", request.remap.to, "The shape that must hold the results (default: one is worked out)")
      ->type_name("A,B,...");
  command.add_option("--inverse", request.remap.inverse, "A map that must take each element back")->type_name("LAMBDA");
  AddCommonOptions(command, request, spelled);
  AddPages(command, request);
}

void AddServeOptions(CLI::App& command, Request& request, Spelled& /*spelled*/) {
  command.add_option("python", request.fuzz.python);
}

struct Command {
  const char* name;
  /// Empty for one with which we start ourselves.
  const char* about;
  void (*add_options)(CLI::App&, Request&, Spelled&);
  int (*run)(const Request&);
};

constexpr auto kCommands = std::to_array<Command>({
    {"check", "Judge whether AFTER computes what BEFORE does", AddCheckOptions, Check},
    {"run", "Run a program on the reference interpreter", AddRunOptions, Run},
    {"opt", "Apply our passes, check each, and print the result", AddOptOptions, Opt},
    {"remap", "Prove an index map one-to-one and in bounds, and give its padding", AddRemapOptions, Remap},
    {"gate", "Check every pass and schedule that a Python command has TVM apply", AddGateOptions, Gate},
    {"backend", "Judge the code that TVM generates against the interpreter", AddBackendOptions, Backend},
    {"fuzz", "Generate programs until a target gets some wrong, and reduce those", AddFuzzOptions, Fuzz},
    {"reduce", "Shrink a program that a target gets wrong", AddReduceOptions, Reduce},
    {fuzz::kServeCommand, "", AddServeOptions, ServeFuzz},
    {kServeDevice, "", AddServeOptions, ServeDevice},
});

}  // namespace

int ParseAndRun(int argc, char** argv) {
  Request request;
  Spelled spelled;
  CLI::App app(kAbout, "tircheck");
  app.set_version_flag("--version", "tircheck " TIRCHECK_VERSION);
  app.require_subcommand(0, 1);
  app.footer(kVerdicts);
  app.get_formatter()->column_width(28);
  const Command* chosen = nullptr;
  for (const Command& command : kCommands) {
    CLI::App& parser = *app.add_subcommand(command.name, command.about);
    if (*command.about == '\0') parser.group("");
    // To declare every command's options would take longer than most verdicts do.
    parser.preparse_callback([&](size_t /*words*/) {
      chosen = &command;
      command.add_options(parser, request, spelled);
    });
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kPassed : kUnusable;
  }
  if (!chosen) {
    fmt::print(stderr, "{}", app.help());
    return kUnusable;
  }
  PreparePages(chosen->name, request);
  Resolve(spelled, request.options);
  return chosen->run(request);
}

}  // namespace tircheck::cli
