#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tircheck::ir {

/// A program's text, with some lines marked.
struct Listing {
  std::string text = {};
  /// From 1.
  std::vector<int64_t> marked = {};
};

}  // namespace tircheck::ir
