// What a named pass owes, where that is not plain refinement, and where in TVM's pipeline it stands.
#pragma once

#include <optional>
#include <string_view>

namespace tircheck::verifier {

/// What GPU threads mean, in the order in which TVM takes a program through them.
enum class Stage : uint8_t {
  /// Bound loops are plain loops.
  kSchedule,
  /// The threads of a block run in lockstep.
  kLowering,
  /// Threads run free, and must not race.
  kFinished,
};

struct Contract {
  /// Empty if the name does not tell, as for a pass that runs at several stages.
  std::optional<Stage> stage = {};
  /// `after` need not raise the errors that `before` does.
  bool may_drop_assertions = false;
  /// It moves or reuses shared memory, and leaves it to ThreadSync to add the barriers that this needs.
  bool leaves_barriers_to_sync = false;
  /// `after` must be free of races in shared and warp memory, even if nothing changed.
  bool synchronizes = false;
  /// Why its pairs cannot be judged. Empty if they can.
  std::string_view unjudgeable = {};
  /// As in Options.
  double tolerance = 0;

  bool operator==(const Contract&) const = default;
};

/// A namespace before the name, as in "tirx.SkipAssert" or "Schedule.split", makes no difference. Nor do arguments
/// after it, as in "ThreadSync:shared.dyn".
std::string_view PlainName(std::string_view pass);

/// Throws InputError unless it names a stage, or is empty.
void RequireStage(std::string_view name);

/// The name of a stage stands for any pass of that stage.
Contract ContractOf(std::string_view pass, std::string_view next_pass);

}  // namespace tircheck::verifier
