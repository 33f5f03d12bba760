#include "interpreter/fault.h"

#include <array>

namespace tircheck::interpreter {

std::string_view NameOf(FaultKind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"value", "out-of-bounds", "uninitialized", "race", "barrier", "overflow", "division-by-zero", "shift",
       "assertion", "effects", "contiguity", "misaligned", "ill-formed", "nontermination", "crash"});
  static_assert(kNames.size() == static_cast<size_t>(FaultKind::kCrash) + 1);
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace tircheck::interpreter
