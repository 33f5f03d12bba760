// A bundle as a folder. docs/backends.md has the format. Each function throws InputError.
#pragma once

#include <filesystem>

#include "backends/build.h"

namespace tircheck::backends {

/// It must be new, empty or a bundle, so that no other file is overwritten.
void RequireRoomForBundle(const std::filesystem::path& folder);
void WriteBundle(const std::filesystem::path& folder, const Bundle& bundle);
Bundle ReadBundle(const std::filesystem::path& folder);

}  // namespace tircheck::backends
