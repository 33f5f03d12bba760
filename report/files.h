// Writes files that several processes may be reading or writing. Each function throws InputError.
#pragma once

#include <filesystem>
#include <string>

#include "verifier/verdict.h"

namespace tircheck::report {

/// Makes the folders on the way, and replaces the file only once the new one is whole.
void WriteFile(const std::filesystem::path& path, const std::string& text);
/// `input.npz`, `before.npz` and `after.npz`, as far as it has their arrays.
void WriteArrays(const std::filesystem::path& folder, const Evidence& evidence);
/// In one piece. Does nothing if the file is gone, as when a child outlives its gate.
void AppendToFile(const std::filesystem::path& path, const std::string& text);

}  // namespace tircheck::report
