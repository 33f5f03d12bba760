// Reads the arguments that `T.Buffer`, `T.match_buffer`, `T.alloc_buffer` and their kin share.
#pragma once

#include <string>
#include <unordered_map>

#include "ir/script/evaluator.h"

namespace tircheck::ir::script {

class BufferReader {
 public:
  /// Only TIRx functions give a `layout` a meaning.
  BufferReader(Evaluator& evaluator, bool has_layouts) : evaluator_(evaluator), has_layouts_(has_layouts) {}

  /// The variable that `name = T.int32()` declares: the one that was foreseen, or else a new one.
  Var Declare(const std::string& name, const Value& type);
  /// Defines in advance a name that the body will declare. TVM prints some uses before the declaration.
  void Foresee(const std::string& name, Type type);

  /// The shape is argument number `first`. `binds` says whether something will give values to variables in the
  /// layout, as it does for a parameter or a match.
  BufferNode Read(const std::string& name, const Arguments& arguments, size_t first, bool binds);
  /// `source.view(...)` and `source.partition(...)`.
  BufferNode ReadView(const std::string& name, const BufferNode& source, std::string_view method,
                      const Arguments& arguments) const;

 private:
  Expr Extent(const Value& value);
  void IntroduceNames(const Syntax& syntax);
  void RequireNoLayout(const std::string& name, const Arguments& arguments) const;

  Evaluator& evaluator_;
  bool has_layouts_;
  std::unordered_map<std::string, Var> foreseen_;
};

}  // namespace tircheck::ir::script
