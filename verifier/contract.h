// What a named pass owes, where that is not plain refinement.
#pragma once

#include <string_view>

namespace tircheck::verifier {

struct Contract {
  /// `after` need not raise the errors that `before` does.
  bool may_drop_assertions = false;
  /// Why its pairs cannot be judged. Empty if they can.
  std::string_view unjudgeable = {};
};

/// A namespace before the name, as in "tirx.SkipAssert" or "Schedule.split", makes no difference.
Contract ContractOf(std::string_view pass);

}  // namespace tircheck::verifier
