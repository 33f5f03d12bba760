// The pair that PointerValueTypeRewrite makes: a parameter holds the same scalars, as vectors of another length.
#pragma once

#include <optional>

#include "ir/module.h"

namespace tircheck::verifier {

/// `after` with such parameters as `before` has them, and views in their place. Empty if it has none.
std::optional<ir::Function> Regrouped(const ir::Function& before, const ir::Function& after);

}  // namespace tircheck::verifier
