// The commands. Each returns its exit status, and throws InputError for a usage error or an unreadable file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/terminal.h"
#include "gate/settings.h"
#include "report/pages/pages.h"
#include "report/record.h"
#include "verifier/options.h"
#include "verifier/remap/remap.h"

namespace tircheck::cli {

enum ExitStatus : uint8_t { kPassed = 0, kRefuted = 1, kUnusable = 2, kUndecided = 3 };

/// The command with which we start ourselves as the child that drives a device.
constexpr const char* kServeDevice = "serve-device";

/// Each is empty unless it was given.
struct BackendOptions {
  std::string target;
  std::string config;
  std::string python;
  std::string save_folder;
};

struct DatabaseOptions {
  std::string folder;
  std::string cleaned;
  std::string python = "python3";
  std::string save_folder = "tircheck-failures";
};

/// Of `fuzz` and `reduce`. A campaign that goes on has its own target, seed and floats.
struct FuzzOptions {
  std::optional<std::string> target;
  std::optional<uint64_t> seed;
  std::optional<std::string> floats;
  std::optional<double> seconds;
  std::optional<uint64_t> cases;
  double timeout = 10;
  std::string out;
  std::string corpus;
  std::string baseline;
  std::string scheduler;
  std::string python;
  std::vector<std::string> steps;
  std::string config;
};

/// What the command line said.
struct Request {
  std::vector<std::string> paths;
  Options options;
  std::string pairs_file;
  std::vector<std::string> passes;
  std::string function;
  std::string outputs_file;
  std::string witness_folder;
  report::PageFiles pages;
  /// The command and its subject, which head the pages.
  std::string title;
  RemapRequest remap;
  gate::Settings gate;
  DatabaseOptions database;
  BackendOptions backend;
  FuzzOptions fuzz;
  int jobs = 0;
  bool json = false;
  bool race_free = false;
};

int Check(const Request& request);
int CheckDatabase(const Request& request, const Options& options);
int Run(const Request& request);
int Opt(const Request& request);
int Remap(const Request& request);
int Gate(const Request& request);
int Backend(const Request& request);
int Fuzz(const Request& request);
int Reduce(const Request& request);
int ServeFuzz(const Request& request);
int ServeDevice(const Request& request);

ExitStatus StatusOf(const report::Record& record);
/// Over many pairs a refutation outranks an unreadable file, and that an undecided pair.
ExitStatus Worse(ExitStatus a, ExitStatus b);

}  // namespace tircheck::cli
