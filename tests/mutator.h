// Small changes to a program, of the kinds that a wrong pass makes. Many of them leave its meaning alone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ir/module.h"

namespace tircheck::test {

struct Mutant {
  ir::Module module;
  /// What sort of thing changed, such as "guard".
  std::string_view family;
  /// "i < 4 became i <= 4".
  std::string change;
};

/// `module` with one change, which the seed chooses. Empty if no change was found that keeps it well-formed.
std::optional<Mutant> Mutate(const ir::Module& module, uint64_t seed);

}  // namespace tircheck::test
