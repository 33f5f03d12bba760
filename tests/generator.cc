#include "tests/generator.h"

#include <fmt/core.h>
#include <rapidcheck.h>

#include <utility>

#include "interpreter/word.h"

namespace tircheck::test {
namespace {

template <typename Item>
Item OneOf(const std::vector<Item>& items) {
  return items[Pick(static_cast<int>(items.size()))];
}

class Writer {
 public:
  std::string Body(int depth) {
    const Names outer = names_;
    std::string text;
    for (int count = 1 + Pick(2); count > 0; --count) text += Statement(depth);
    names_ = outer;
    return text;
  }

 private:
  struct Names {
    /// Small and not negative.
    std::vector<std::string> loops;
    std::vector<std::string> values;
    std::vector<std::string> vectors;
    std::vector<std::string> buffers{"A", "B"};
    bool may_break = false;
  };

  std::string Fresh(const char* stem) { return fmt::format("{}{}", stem, ++count_); }
  std::string Line(const std::string& text) const {
    return std::string(static_cast<size_t>(4 * indent_), ' ') + text + "\n";
  }
  std::string Loop() const { return names_.loops.empty() ? "T.Add(1, 2)" : OneOf(names_.loops); }

  /// Mostly one cell for each iteration, so that loops often are independent.
  std::string Index(int room = kGeneratedCells) {
    std::string mixed = Loop();
    for (const std::string& loop : names_.loops)
      mixed = &loop == names_.loops.data() ? loop : fmt::format("({}) * 5 + {}", mixed, loop);
    switch (Pick(12)) {
      case 0:
        return fmt::format("({} + {}) % {}", Loop(), Pick(3), room);
      case 1:
        return fmt::format("({}) % {}", Integer(1), room);
      case 2:
        return fmt::format("({} + 1) % {}", mixed, room);
      case 3:
        return fmt::format("{} - ({}) % {}", room - 1, mixed, room);
      case 4:
        return Pick(4) == 3 ? mixed : Loop();
      default:
        return fmt::format("({}) % {}", mixed, room);
    }
  }

  std::string Load() {
    const std::string buffer = OneOf(names_.buffers);
    return fmt::format("{}[{}]", buffer, Index());
  }

  std::string Condition(int depth) {
    const std::string left = Pick(2) == 0 ? Loop() : "T.Add(" + Integer(depth) + ", 0)";
    const std::string symbol = OneOf<std::string>({"<", "<=", "==", "!=", ">"});
    std::string test = fmt::format("{} {} {}", left, symbol, Pick(5));
    if (depth == 0 || Pick(4) != 0) return test;
    const std::string join = Pick(2) == 0 ? "and" : "or";
    return fmt::format("(not {} {} {})", test, join, Condition(depth - 1));
  }

  std::string Integer(int depth) {
    const int choice = Pick(depth == 0 ? 4 : 11);
    if (choice == 0) return Loop();
    if (choice == 1) return names_.values.empty() ? std::to_string(Pick(9) - 4) : OneOf(names_.values);
    if (choice <= 3) return depth == 0 && choice == 2 ? Loop() : Load();
    const std::string a = Integer(depth - 1);
    const std::string b = Integer(depth - 1);
    if (choice <= 6)
      return fmt::format("T.{}({}, {})",
                         OneOf<std::string>({"Add", "Sub", "Mul", "Min", "Max", "BitwiseXor", "BitwiseAnd"}), a, b);
    if (choice == 7) {
      const std::string divisor = Pick(6) == 5 ? b : OneOf<std::string>({"2", "3", "-4", "7"});
      return fmt::format("T.{}({}, {})", OneOf<std::string>({"FloorDiv", "FloorMod", "Div", "Mod"}), a, divisor);
    }
    if (choice == 8)
      return fmt::format(R"(T.Cast("int32", T.Cast("{}", {}) * T.Cast("int8", 37)))",
                         OneOf<std::string>({"int8", "uint8"}), a);
    const std::string condition = Condition(depth - 1);
    return fmt::format("T.{}({}, {}, {})", choice == 9 ? "Select" : "if_then_else", condition, a, b);
  }

  std::string Vector(int depth) {
    const int choice = Pick(depth == 0 ? 4 : 7);
    if (choice == 0) return fmt::format("T.Broadcast({}, 4)", Integer(1));
    if (choice == 1) return names_.vectors.empty() ? fmt::format("T.Ramp({}, -3, 4)", Loop()) : OneOf(names_.vectors);
    if (choice <= 3) {
      const std::string buffer = OneOf(names_.buffers);
      return fmt::format("{}[T.Ramp({}, {}, 4)]", buffer, Index(kGeneratedCells - 6), choice - 1);
    }
    const std::string a = Vector(depth - 1);
    const std::string b = Vector(depth - 1);
    if (choice == 4) return fmt::format("({} + {})", a, b);
    return choice == 5 ? fmt::format("T.Shuffle([{}, {}], [5, 0, 7, 2])", a, b)
                       : fmt::format("T.Select({0} < {1}, {0}, {1})", a, b);
  }

  std::string Nested(const std::string& header, int depth, const std::string& first = "") {
    std::string text = Line(header + ":");
    ++indent_;
    if (!first.empty()) text += Line(first);
    text += Body(depth - 1);
    --indent_;
    return text;
  }

  std::string For(int depth) {
    const std::string name = Fresh("i");
    const std::string kind = OneOf<std::string>({"serial", "serial", "serial", "parallel", "unroll", "vectorized"});
    const std::string bounds = OneOf<std::string>(
        {"5", "4", "2", "3", "1, 5", "0, 5, step=2", Loop() + " + 1", Loop() + ", 5", "A[" + Loop() + "] % 4"});
    const Names outer = names_;
    names_.loops.push_back(name);
    names_.may_break = kind == "serial";
    std::string text = Nested(fmt::format("for {} in T.{}({})", name, kind, bounds), depth);
    names_ = outer;
    return text;
  }

  std::string While(int depth) {
    const std::string name = Fresh("w");
    const std::string start = Line(fmt::format("{} = T.Add({}, 0) % 3", name, Integer(0)));
    const bool outer = std::exchange(names_.may_break, true);
    const std::string text = Nested("while " + name + " < 3", depth, name + " += 1");
    names_.may_break = outer;
    return start + text;
  }

  std::string Block(int depth) {
    const std::string axis = Fresh("v");
    const std::string view = Fresh("V");
    const std::string index = Index();
    std::string text = Line("with T.sblock(\"block\"):");
    ++indent_;
    text += Line(fmt::format("{} = T.axis.reduce(5, {})", axis, Loop()));
    if (Pick(2) == 1) text += Line("T.where(" + Condition(0) + ")");
    text += Line(fmt::format("{} = T.match_buffer(B[{}], (), \"int32\", offset_factor=1)", view, index));
    text += Line("with T.init():") + Line(fmt::format("    {}[()] = 1", view));
    text += Line(fmt::format("{0}[()] = {0}[()] + {1}", view, axis));
    text += Body(depth - 1);
    --indent_;
    return text;
  }

  std::string Definition() {
    const int choice = Pick(3);
    const std::string name = Fresh("x");
    const std::string value = choice == 0 ? "T.Add(" + Integer(2) + ", 0)" : Vector(1);
    (choice == 0 ? names_.values : choice == 1 ? names_.vectors : names_.buffers).push_back(name);
    if (choice < 2) return Line(fmt::format("{}: T.let = {}", name, value));
    return Line(name + " = T.alloc_buffer((48,), \"int32\")") +
           Line(fmt::format("for k in range({}):", 48 - Pick(2) * Pick(9))) +
           Line(fmt::format("    {}[k] = k + {}", name, Loop()));
  }

  std::string Store() {
    const int choice = Pick(8);
    const std::string buffer = OneOf(names_.buffers);
    const std::string index = Index(choice < 5 ? kGeneratedCells : 12);
    if (choice < 4) return Line(fmt::format("{}[{}] = {}", buffer, index, Integer(2)));
    if (choice == 4)
      return Line(fmt::format(R"(F[{0}] = F[{0}] * T.float32(0.3) + T.Cast("float32", {1}))", index, Integer(1)));
    const std::string ramp = fmt::format("T.Ramp(({}) * 4, 1, 4)", index);
    const std::string value = Vector(1);
    if (choice == 5) return Line(fmt::format("{}[{}] = {}", buffer, ramp, value));
    if (choice == 6)
      return Line(fmt::format("T.masked_store({}, {}, {}, T.Ramp({}, 1, 4) < 4)", buffer, value, ramp, Loop()));
    const std::string view = Fresh("H");
    return Line(fmt::format("{} = T.decl_buffer((96,), \"int16\", data={}.data)", view, buffer)) +
           Line(fmt::format("{}[{}] = T.int16(3)", view, index));
  }

  std::string Statement(int depth) {
    const int choice = depth == 0 ? 0 : names_.loops.empty() && Pick(4) != 0 ? 2 : Pick(12);
    if (choice <= 1) return Store();
    if (choice <= 5) return For(depth);
    if (choice <= 7) {
      const std::string text = Nested("if " + Condition(1), depth);
      return choice == 6 ? text : text + Nested("else", depth);
    }
    if (choice == 8) return Pick(2) == 0 ? While(depth) : Block(depth);
    if (choice == 9 && names_.may_break)
      return Line("if " + Condition(0) + ":") + Line(Pick(2) == 0 ? "    break" : "    continue");
    const std::string text = Definition();
    return text + Statement(depth - 1);
  }

  Names names_;
  int indent_ = 0;
  int count_ = 0;
};

}  // namespace

int Pick(int count) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, count)); }

std::string GenerateBody() { return Writer().Body(4); }

ir::Expr GenerateInteger(const std::vector<ir::Var>& vars, int depth) {
  const ir::Type type = vars[0]->type;
  const int choice = Pick(depth == 0 ? 3 : 10);
  if (choice < 2) return OneOf(vars);
  if (choice == 2)
    return ir::IntImm(
        type, interpreter::Wrap(type, OneOf<int64_t>({0, 1, 2, 3, 7, 8, -1, -3, 100, type.highest(), type.lowest()})));
  const ir::Expr a = GenerateInteger(vars, depth - 1);
  if (choice == 3)
    return ir::Cast(
        type,
        ir::Cast(OneOf<ir::Type>({ir::Type::Int(8), ir::Type::UInt(16), ir::Type::Int(64), ir::Type::Bool()}), a));
  const ir::Expr b = GenerateInteger(vars, depth - 1);
  const ir::Expr result = ir::Binary(static_cast<ir::ExprKind>(Pick(static_cast<int>(ir::ExprKind::kGE) + 1)), a, b);
  return result->type == type ? result : ir::Cast(type, result);
}

}  // namespace tircheck::test
