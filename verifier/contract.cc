#include "verifier/contract.h"

#include <array>
#include <utility>

namespace tircheck::verifier {

Contract ContractOf(std::string_view pass) {
  static constexpr auto kContracts = std::to_array<std::pair<std::string_view, Contract>>({
      {"SkipAssert", {.may_drop_assertions = true}},
      {"unsafe_set_dtype", {.unjudgeable = "unsafe_set_dtype changes values by design"}},
  });
  pass.remove_prefix(pass.rfind('.') + 1);
  for (const auto& [name, contract] : kContracts) {
    if (name == pass) return contract;
  }
  return {};
}

}  // namespace tircheck::verifier
