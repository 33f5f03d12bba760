#include "tests/pass_programs.h"

#include <fmt/core.h>

#include "tests/generator.h"
#include "tests/support.h"

namespace tircheck::test {
namespace {

std::string OneOf(const std::vector<std::string>& items) { return items[Pick(static_cast<int>(items.size()))]; }

std::string Indent(const std::string& text) {
  std::string indented = "    ";
  for (const char c : text) indented += c == '\n' ? "\n    " : std::string(1, c);
  return indented;
}

std::string Load(const std::string& buffer) {
  const std::string row = OneOf({"i", "i", "i", "R - 1 - i", "i // 2", "(i + 1) % R"});
  const std::string column = OneOf({"j", "j", "j", "W - 1 - j", "(5 - j) % W", "0", "T.max(j - 1, 0)"});
  if (Pick(8) == 0) return fmt::format("T.if_then_else(j > 0, {}[{}, j - 1], T.float32(1))", buffer, row);
  return fmt::format("{}[{}, {}]", buffer, row, column);
}

/// `is_whole` says that it must give every cell a value, and rely on none that it had.
std::string Stage(const std::string& to, const std::string& from, bool is_whole) {
  std::string value = Load(from);
  if (Pick(2) == 0) value += OneOf({" + ", " * "}) + Load(Pick(3) == 0 ? "A" : from);
  const int form = Pick(is_whole ? 4 : 8);
  const std::string store = fmt::format("{}[i, j] = {}", to, value);
  if (form == 0) return "for j, i in T.grid(W, R):\n" + Indent(store);
  if (form == 1) {
    return fmt::format("for x, y in T.grid(R, W):\n    with T.sblock(\"{}\"):\n{}", to,
                       Indent(Indent("i, j = T.axis.remap(\"SS\", [x, y])\n" + store)));
  }
  if (form == 2 && Pick(2) == 0) {
    return fmt::format(R"(for x, y, z in T.grid(R, W, 2):
    with T.sblock("{0}"):
        i, j, k = T.axis.remap("SSR", [x, y, z])
        with T.init():
            {0}[i, j] = T.float32(0)
        {0}[i, j] = {0}[i, j] + {1})",
                       to, value);
  }
  const std::string body = form == 4   ? "if " + OneOf({"j < 2", "(i + j) % 2 == 0", "i > 0"}) + ":\n" + Indent(store)
                           : form == 5 ? fmt::format("{0}[i, j] = {1} + {2}", to, Load(to), value)
                           : form == 6 ? fmt::format("{}[i, j // 2] = {}", to, value)
                                       : store;
  return "for i, j in T.grid(R, W):\n" + Indent(body);
}

/// B lives for one row, and is used in a window that moves with it.
std::string Rows() {
  const std::string shift = OneOf({"0", "1", "i % 2"});
  return fmt::format(R"(for i in range(R):
    B = T.alloc_buffer((R, W + 2), "float32")
    for j in range(W):
        B[i, j + {0}] = {1}
    for j in range(W):
        C[i, j] = B[i, {2} + {0}])",
                     shift, Load("A"), OneOf({"j", "W - 1 - j", "j // 2"}));
}

std::string Replace(std::string text, char name, const std::string& value) {
  for (size_t at = 0; (at = text.find(name, at)) != std::string::npos; ++at) {
    if (text[at + 1] != '"') text.replace(at, 1, value);
  }
  return text;
}

}  // namespace

ir::Module GenerateStages(bool is_symbolic) {
  const std::string layout = OneOf({"", "", ", strides=(W + 3, 1)", ", strides=(1, R)", ", elem_offset=3"});
  std::string body = "B = T.alloc_buffer((R, W), \"float32\"" + layout + ")\n" + Stage("B", "A", true);
  if (Pick(4) == 0) body += "\n" + Stage(OneOf({"A", "B"}), "A", false);
  body += "\n" + Stage("C", "B", false);
  if (Pick(4) == 0) body += "\n" + Stage(OneOf({"A", "C"}), "B", false);
  if (Pick(4) == 0) body = Rows();
  const std::string rows = is_symbolic ? "n" : std::to_string(2 + Pick(5));
  const std::string columns = std::to_string(2 + Pick(7));
  const auto sized = [&](const std::string& text) { return Replace(Replace(text, 'R', rows), 'W', columns); };
  return Program("a: T.handle, c: T.handle", sized(fmt::format(R"(n = T.int32()
A = T.match_buffer(a, (R, W), "float32"{})
C = T.match_buffer(c, (R, W), "float32")
{})",
                                                               Pick(6) == 0 ? ", offset_factor=1" : "", body)));
}

std::string GenerateIndexMap() {
  return "lambda i, j: " + OneOf({"(j, i)", "(i, j // 4, j % 4)", "(i // 2, j // 3, i % 2, j % 3)", "(i + 1, j + 2)",
                                  "(i, j ^ (i % 4))", "(i * 16 + j,)", "(j % 2, i, j // 2)", "(i + j, j)"});
}

ir::Module GenerateRaggedKernel() {
  const int tile = 2 + Pick(3);
  const int depth = 2 + Pick(5);
  const int m = 1 + Pick(9);
  const int k = 1 + Pick(14);
  const std::string start = OneOf({"T.float32(0)", "T.float32(0)", "T.float32(2)", "T.min_value(\"float32\")", "Y[0]"});
  const std::string operand = Pick(3) == 0 ? "L[0]" : "S[tx, ki]";
  const std::string term = OneOf({"{0} * V[ki]", "{0} * V[ki]", "{0}", "({0} - V[ki]) * ({0} - V[ki])", "T.exp({0})",
                                  "{0} + T.float32(1)", "{0} * X[0]"});
  const std::string update = OneOf({"acc[0] + {}", "acc[0] + {}", "T.max(acc[0], {})", "acc[0] * {}"});
  return Program(
      fmt::format(
          R"(A: T.Buffer(({0}, {1}), "float32"), X: T.Buffer(({1},), "float32"), Y: T.Buffer((1,), "float32"), )"
          R"(C: T.Buffer(({0},), "float32"))",
          m, k),
      fmt::format(
          R"(bx = T.launch_thread("blockIdx.x", ({m} + {t} - 1) // {t})
tx = T.launch_thread("threadIdx.x", {t})
acc = T.alloc_buffer((1,), "float32", scope="local")
L = T.alloc_buffer((1,), "float32", scope="local")
S = T.alloc_buffer(({t}, {d}), "float32", scope="shared")
V = T.alloc_buffer(({d},), "float32", scope="shared")
if bx * {t} + tx < {m}:
    acc[0] = {start}
for ko in range(({k} + {d} - 1) // {d}):
    for f in range({d}):
        if bx * {t} + (f * {t} + tx) // {d} < {m} and ko * {d} + (f * {t} + tx) % {d} < {k}:
            S[(f * {t} + tx) // {d}, (f * {t} + tx) % {d}] = A[bx * {t} + (f * {t} + tx) // {d}, ko * {d} + (f * {t} + tx) % {d}]
    for f in range(({d} + {t} - 1) // {t}):
        if f * {t} + tx < {d} and ko * {d} + f * {t} + tx < {k}:
            V[f * {t} + tx] = X[ko * {d} + f * {t} + tx]
    for ki in range({d}):
        if bx * {t} + tx < {m} and ko * {d} + ki < {k}:
            L[0] = S[tx, ki]
            acc[0] = {update}
if bx * {t} + tx < {m}:
    C[bx * {t} + tx] = acc[0])",
          fmt::arg("m", m), fmt::arg("k", k), fmt::arg("t", tile), fmt::arg("d", depth), fmt::arg("start", start),
          fmt::arg("update", fmt::format(fmt::runtime(update), "(" + fmt::format(fmt::runtime(term), operand) + ")"))));
}

}  // namespace tircheck::test
