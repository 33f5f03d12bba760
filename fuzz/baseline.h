// The findings that a project knows of, and does not want to fail on. docs/fuzzing.md gives the file's format.
#pragma once

#include "fuzz/finding.h"

namespace tircheck::fuzz {

/// Throws InputError.
std::vector<Signature> ReadBaseline(const std::string& path);
void WriteBaseline(const std::filesystem::path& path, std::vector<Signature> signatures);

}  // namespace tircheck::fuzz
