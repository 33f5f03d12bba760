// Structural equality.
#pragma once

#include "ir/module.h"

namespace tircheck::ir {

/// The same tree over the very same variables and buffers.
bool Equal(const Expr& a, const Expr& b);
/// Whether the nodes themselves agree, whatever their operands, variables and buffers are.
bool SameHead(const ExprNode& a, const ExprNode& b);

/// The same up to the names of what they define, hints, and attributes without meaning. Free variables are matched
/// by name, and so are the functions that they call, whose bodies are not compared.
bool Identical(const Function& a, const Function& b);

/// The statements of a body that do something. Attributes, and blocks that neither bind nor guard anything, are
/// replaced by their bodies where that does not prolong a definition.
std::vector<Stmt> EssentialStatements(const Stmt& body);

}  // namespace tircheck::ir
