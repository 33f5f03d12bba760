// What is being fuzzed.
#pragma once

#include <functional>
#include <memory>

#include "fuzz/case.h"
#include "fuzz/generate/chooser.h"
#include "report/record.h"

namespace tircheck::fuzz {

/// Judges the code that a back end generates for a script.
using BackendCheck = std::function<report::Record(const std::string& script, const std::string& kind, const Options&)>;

struct Setup {
  /// As `--target` spells it.
  std::string target;
  std::string python;
  FloatMode floats = FloatMode::kReal;
  /// After this much processor time, a transformation has hung.
  double seconds = 10;
};

class Target {
 public:
  virtual ~Target() = default;

  /// Of the kinds that suit this target.
  virtual ir::Module DrawProgram(Chooser& choose) = 0;
  /// Steps for a program. `earlier` are those of the case that it was made from, if any. With `is_plain`, the order
  /// and the options are the default ones.
  virtual Case Plan(Chooser& choose, ir::Module program, const std::vector<std::string>& earlier, bool is_plain) = 0;
  /// Given a chooser, it may add steps that depend on what the earlier ones made.
  virtual Outcome Run(const Case& given, Rigor rigor, Chooser* choose) = 0;
  /// Whether the steps after this one can do without its changes.
  virtual bool IsOptional(const std::string& /*step*/) const { return true; }
  /// TVM's, or empty if it takes no part.
  virtual std::string tvm_version() const { return ""; }
};

/// Throws InputError.
std::unique_ptr<Target> OpenTarget(const Setup& setup, const BackendCheck& check_backend);
std::unique_ptr<Target> OpenTvmTarget(const Setup& setup);

/// How many cases go to a worker at once. Throws InputError unless the name has the form of a target.
int BatchSizeOf(const std::string& target);

}  // namespace tircheck::fuzz
