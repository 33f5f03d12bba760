// Reads programs. Reading never executes anything.
#pragma once

#include <string>

#include "ir/module.h"

namespace tircheck::ir {

/// A whole file as text, without a byte order mark. Throws InputError.
std::string ReadText(const std::string& path);

bool IsJson(const std::string& text);
/// Whether a program with this text has scalable vectors.
bool MentionsVscale(std::string_view text);

/// TVM's JSON or TVMScript, told apart by content. `source` names the text in messages.
/// Throws InputError, or Unsupported for the JSON of a release that we do not know.
Module ParseModule(std::string text, const std::string& source);
Module ReadModule(const std::string& path);

}  // namespace tircheck::ir
