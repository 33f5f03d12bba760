// A function together with everything that it calls.
#pragma once

#include <optional>
#include <vector>

#include "ir/module.h"
#include "ir/well_formed.h"
#include "verifier/verdict.h"

namespace tircheck::verifier {

class Subject {
 public:
  /// Throws Unsupported if any part of it is a construct that we cannot model.
  Subject(const ir::Module& source, const ir::Function& function);

  const ir::Module& module;
  const ir::Function& entry;
  /// The entry first.
  std::vector<const ir::Function*> functions;
  std::vector<ir::Var> free_vars;
  std::optional<ir::Defect> defect;

  Scene SceneOf(const ir::StmtNode* stmt, std::string story) const;
  /// "i = 0 reads A[1], which is 20", followed by `ending`.
  Scene SceneOf(const interpreter::Moment& moment, const std::string& ending) const;
  /// The other access of a race between threads.
  std::optional<Scene> RivalOf(const interpreter::Fault& fault) const;
};

/// The functions that something outside the module may call: the public ones, and those of the private ones and the
/// kernels that nothing calls.
std::vector<const ir::Function*> EntriesOf(const ir::Module& module);

/// The function of that name, or with none `main` or the only entry. Throws InputError, which says to use `option`.
const ir::Function& ChooseFunction(const ir::Module& module, const std::string& name, std::string_view option);

/// What a function of `before` has become: its namesake, or else a new function with its symbol or its very text.
/// Null if it is gone.
const ir::Function* CounterpartOf(const ir::Module& before, const ir::Function& function, const ir::Module& after);

}  // namespace tircheck::verifier
