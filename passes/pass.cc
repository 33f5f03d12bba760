#include "passes/pass.h"

#include "ir/error.h"
#include "ir/well_formed.h"
#include "passes/lower_match_buffer.h"

namespace tircheck::passes {

ir::Module Pass::operator()(const ir::Module& module) const {
  ir::Module result = module;
  for (ir::Function& function : result.functions) {
    if (!function.body) throw Unsupported(function.unsupported);
    if (const auto defect = ir::Inspect(module, function).defect)
      throw Refusal(defect->message, defect->stmt ? defect->stmt->line : 0);
    function = transform(function);
  }
  return result;
}

const std::vector<Pass>& AllPasses() {
  static const std::vector<Pass> kPasses{{"LowerMatchBuffer", LowerMatchBuffer}};
  return kPasses;
}

const Pass* FindPass(std::string_view name) {
  for (const Pass& pass : AllPasses()) {
    if (pass.name == name) return &pass;
  }
  return nullptr;
}

}  // namespace tircheck::passes
