// The structs of the packed ABI: DLTensor, and the tagged values in which arguments travel.
//
// Programs reach them only through `tvm_struct_get` and `tvm_struct_set`, so their real layout does not matter. Here
// each is a row of int64 cells, one for each StructField.
#pragma once

#include <span>

#include "interpreter/evaluator/compiler.h"

namespace tircheck::interpreter {

constexpr int kStructCells = 16;
constexpr Word kStructBytes = kStructCells * sizeof(Word);

/// tvm-ffi's type indices.
enum Tag : uint8_t {
  kNoneTag = 0,
  kIntTag = 1,
  kBoolTag = 2,
  kFloatTag = 3,
  kPointerTag = 4,
  kTensorTag = 7,
  kStringTag = 8
};

struct Tensor {
  Word data = 0;
  ir::Type type = {};
  std::vector<int64_t> shape = {};
  /// Empty means compact.
  std::vector<int64_t> strides = {};
  int64_t elem_offset = 0;
  int64_t device_type = 1;
};

/// A DLTensor that lives until the scope ends.
Word NewTensor(Machine& machine, const Tensor& tensor);
/// Empty if the pointer does not point at a DLTensor.
std::optional<Tensor> ReadTensor(Machine& machine, Word pointer);

/// Tagged values for the arguments, and one more for the result.
Word Pack(Machine& machine, std::span<const Actual> arguments);
/// Void for None.
Actual Unpack(Machine& machine, Word values, int64_t position);

Actual ConvertActual(Machine& machine, ir::Type type, Actual actual);
/// As int64, float64 or a pointer.
Actual Widen(Machine& machine, const Actual& actual);

}  // namespace tircheck::interpreter
