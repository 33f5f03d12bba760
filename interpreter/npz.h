// NumPy's .npz files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "interpreter/word.h"

namespace tircheck::interpreter {

struct Array {
  std::string name;
  /// NumPy has no bfloat16 or float8. ml_dtypes saves them as raw bytes, and those have a void type of that width here.
  ir::Type type;
  std::vector<int64_t> shape = {};
  /// Row-major and little-endian.
  std::shared_ptr<const std::string> bytes = nullptr;

  /// Whether it can be the contents of a buffer of that element type.
  bool Holds(ir::Type element) const;
  Word At(int64_t position, ir::Type element) const;
};

/// As NumPy spells the type of such an array: "<f4".
std::string NumpyName(ir::Type type);

/// Throws InputError.
std::vector<Array> ReadNpz(const std::string& path);
/// Replaces the file only once the new one is whole. Throws InputError.
void WriteNpz(const std::string& path, const std::vector<Array>& arrays);

}  // namespace tircheck::interpreter
