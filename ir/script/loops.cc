#include "ir/script/loops.h"

#include <unordered_map>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/error.h"

namespace tircheck::ir::script {

using Kind = Value::Kind;

Range ReadRange(const Value& first, const Value& second, Type at_least) {
  const Value start = second.is_none() ? Value::Int(0) : first;
  const Value& stop = second.is_none() ? first : second;
  Type type = stop.ToExpr()->type;
  if (!second.is_none()) type = Promote(start.ToExpr()->type, type);
  if (at_least.bits > type.bits) type = at_least;
  const Expr min = start.ToExpr(type);
  return {min, Convert(type, Distance(min, stop.ToExpr(type)))};
}

For ReadLoopHeader(const std::string& called, const Arguments& arguments) {
  static const std::unordered_map<std::string, ForKind> kKinds{{"serial", ForKind::kSerial},
                                                               {"parallel", ForKind::kParallel},
                                                               {"vectorized", ForKind::kVectorized},
                                                               {"unroll", ForKind::kUnrolled},
                                                               {"thread_binding", ForKind::kThreadBinding}};
  const auto kind = kKinds.find(called);
  if (called.empty()) throw ScriptError("a loop runs over range(), T.serial(), T.grid() or their like");
  if (kind == kKinds.end()) throw Unsupported("a loop over T." + called);
  For loop{nullptr, nullptr, nullptr, nullptr, kind->second};
  Value stop = arguments.Optional(1, "stop");
  if (loop.kind == ForKind::kThreadBinding) {
    loop.thread_tag =
        stop.kind == Kind::kString ? std::exchange(stop, {}).text : arguments.Required(2, "thread").ToText();
  } else if (const Value& step = arguments.Optional(2, "step"); !step.is_none() && AsInt(step.ToExpr()) != 1) {
    loop.step = step.ToExpr();
  }
  const Value& dtype = arguments.Keyword("dtype");
  const Range range = ReadRange(arguments.Required(0, "start"), stop,
                                !dtype.is_none() ? dtype.ToType().type
                                : loop.step      ? loop.step->type
                                                 : Type::Int(8));
  loop.min = range.min;
  loop.extent = range.extent;
  if (loop.step) loop.step = Convert(loop.min->type, loop.step);
  loop.annotations = arguments.Keyword("annotations").ToAnnotation().items;
  return loop;
}

std::string TagFromName(const std::string& name) {
  for (const std::string family : {"blockIdx", "threadIdx", "vthread"}) {
    const size_t letter = family.size() + 1;
    if (name.starts_with(family + "_") && name.find_first_of("xyz", letter) == letter)
      return family + "." + name[letter];
  }
  throw Unsupported("the launch of " + name + ", whose axis the text does not give");
}

}  // namespace tircheck::ir::script
