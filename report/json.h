// Reports for programs: one JSON object a line. docs/reference.md lists the fields.
#pragma once

#include <string>

#include "report/record.h"
#include "verifier/execute.h"
#include "verifier/remap/remap.h"

namespace tircheck::report {

std::string ToJson(const Record& record);
std::string ToJson(const Execution& execution);
std::string ToJson(const RemapVerdict& verdict, double seconds);

}  // namespace tircheck::report
