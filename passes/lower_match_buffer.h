#pragma once

#include "ir/module.h"

namespace tircheck::passes {

/// Replaces each matched buffer by the region that it views. Throws Refusal.
ir::Function LowerMatchBuffer(const ir::Function& function);

}  // namespace tircheck::passes
