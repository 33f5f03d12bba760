// Helpers that the C++ tests share.
#pragma once

#include <string>
#include <vector>

#include "interpreter/interpreter.h"
#include "ir/read.h"

namespace tircheck::test {

/// A module of one function, from its parameters and its unindented body.
inline ir::Module Program(const std::string& params, const std::string& body) {
  std::string text = "@T.prim_func(s_tir=True)\ndef main(" + params + "):\n    ";
  for (const char c : body) text += c == '\n' ? "\n    " : std::string(1, c);
  return ir::ParseModule(text, "test.py");
}

/// Appends a compact tensor with these cells.
inline void AddTensor(interpreter::Inputs& inputs, ir::Type type, std::vector<int64_t> shape,
                      const std::vector<interpreter::Word>& cells) {
  inputs.arguments.push_back({.kind = interpreter::Argument::Kind::kTensor,
                              .type = type,
                              .storage = static_cast<int>(inputs.storages.size()),
                              .shape = std::move(shape)});
  inputs.storages.push_back(
      {"tensor", type, std::ssize(cells), false, [cells](int64_t first, int64_t count, interpreter::Word* words) {
         std::copy_n(cells.begin() + first, count, words);
       }});
}

inline std::vector<interpreter::Word> CellsOf(const interpreter::Outcome& outcome, int storage) {
  std::vector<interpreter::Word> cells(outcome.storages[storage]->cells());
  for (int64_t i = 0; i < std::ssize(cells); ++i) cells[i] = outcome.storages[storage]->Get(i)[0];
  return cells;
}

}  // namespace tircheck::test
