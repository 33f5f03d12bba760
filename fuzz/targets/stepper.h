// The Python child in which TVM takes steps. python/tircheck/_stepper.py is the other end.
#pragma once

#include "fuzz/targets/target.h"
#include "report/fields.h"
#include "worker/child.h"

namespace tircheck::fuzz {

/// What the child's TVM has.
struct Offer {
  std::string version;
  /// The default pipeline and what follows it for the host, as steps.
  std::vector<std::string> pipeline;
  /// What then follows for a device.
  std::vector<std::string> device_steps;
  /// Every pass, as "tirx.transform.UnrollLoop".
  std::vector<std::string> passes;
};

struct StepResult {
  /// Each is the first character of the child's answer, but that a module follows `~` or `=`.
  enum class State : char { kShown = '{', kChanged = '~', kSame = '=', kRefused = '!', kCrashed = '*', kHung = '?' };
  State state;
  /// The module as JSON, or else a message.
  std::string text;
  /// Unset if it is shown only for what earlier steps did.
  bool is_change;
};

/// Its functions throw InputError if TVM, or the user's function, cannot be imported.
class Stepper {
 public:
  /// `function` is the user's, as "module:function", or empty.
  Stepper(const Setup& setup, std::string function);

  const Offer& offer() const { return offer_; }

  /// When a step's module is sent back. One that has not changed since the last never is.
  enum Showing : uint8_t { kNever, kIfItChanges, kAlways };
  struct Start {
    const Case& given;
    /// Has TVM's parser read the program, which takes as long as a hundred passes.
    bool parses;
  };
  /// Takes the steps, from the start or else from where the last ones ended. It stops after a pass that does not
  /// succeed. Loading counts as a first step. `shown` has an entry for each.
  std::vector<StepResult> Take(const std::optional<Start>& start, const std::vector<std::string>& steps,
                               const std::vector<int64_t>& shown, double seconds);

 private:
  void Launch();

  std::string python_;
  std::string function_;
  worker::Descriptor memory_;
  std::optional<worker::Child> child_;
  Offer offer_;
  int cases_ = 0;
};

}  // namespace tircheck::fuzz
