// Writes programs as TVMScript.
#pragma once

#include <string>

#include "ir/listing.h"
#include "ir/module.h"

namespace tircheck::ir {

/// A script that both TVM and ReadModule parse. Every function must have a body.
std::string PrintModule(const Module& module);

/// One function of such a script, indented as it is there.
std::string PrintFunction(const Function& function);
/// What a function or a variable of that name is called there.
std::string Identifier(std::string name);

/// For messages: under the program's own names, even where two of them clash.
std::string ToString(const Expr& expr);
std::string ToString(const Access& access);
std::string ToString(const Region& region);
/// Functions for people to read, under their own names. Each of `marked` is a statement whose line is wanted.
Listing List(const std::vector<const Function*>& functions, const std::vector<const void*>& marked = {});
/// The first line of a statement.
std::string Headline(const StmtNode& stmt);

}  // namespace tircheck::ir
