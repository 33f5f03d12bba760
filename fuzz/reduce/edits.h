// The ways in which a case might be made simpler. None need keep it defined, or even well-formed.
#pragma once

#include "fuzz/case.h"

namespace tircheck::fuzz {

/// Changes to the whole program: fewer parameters and axes, smaller sizes, plainer types.
std::vector<Case> WholeEdits(const Case& given);

/// Changes to statement number `site`, counting parents first. Empty past the last.
std::optional<std::vector<Case>> StatementEdits(const Case& given, int site);
/// The same for expressions.
std::optional<std::vector<Case>> ExpressionEdits(const Case& given, int site);

/// The case with another body, less the statements that stand for nothing.
Case WithBody(Case given, const ir::Stmt& body);

}  // namespace tircheck::fuzz
