#include "backends/target.h"

#include <fmt/core.h>

#include "report/fields.h"

namespace tircheck::backends {

Target::Target(const std::string& text, const std::string& source)
    : kind(text), json(text), is_specific(text.find('{') != std::string::npos) {
  if (is_specific) {
    const rapidjson::Document document = report::ParseJson(text, source);
    const report::FieldReader field(document, source);
    field("kind", kind);
    if (field.Has("arch")) field("arch", arch);
  } else {
    json = fmt::format(R"({{"kind": "{}"{}}})", kind, kind == "cuda" ? R"(, "arch": ")" + arch + "\"" : "");
  }
  if (!is_gpu() && kind != "llvm" && kind != "c")
    throw InputError(fmt::format("{} must be llvm, c, opencl or cuda, not '{}'", source, kind));
}

interpreter::Accuracy Target::accuracy() const {
  using enum interpreter::Accuracy::Kind;
  return {kind == "opencl" ? kOpenCl : kind == "cuda" ? kCudaFastMath : kCpu};
}

}  // namespace tircheck::backends
