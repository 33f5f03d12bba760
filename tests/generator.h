// Random programs for property tests. They are well-formed, but need not be defined: faults are compared too.
// Call these inside a RapidCheck property, which then shrinks every choice.
#pragma once

#include <string>
#include <vector>

#include "ir/module.h"

namespace tircheck::test {

constexpr int kGeneratedCells = 48;

/// The body of a function over kGeneratedParams.
std::string GenerateBody();
constexpr const char* kGeneratedParams =
    R"(A: T.Buffer((48,), "int32"), B: T.Buffer((48,), "int32"), F: T.Buffer((48,), "float32"))";

/// A scalar expression of an integer type over these variables, which have that type too.
ir::Expr GenerateInteger(const std::vector<ir::Var>& vars, int depth);
/// One of `count`.
int Pick(int count);

}  // namespace tircheck::test
