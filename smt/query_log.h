// Keeps the queries that Z3 is asked, so that people can read them or give them to another solver.
#pragma once

#include <string>
#include <string_view>

namespace tircheck::smt {

/// From now on each query of this process goes to a file in the folder, which is made if need be. Call it before any
/// thread asks one. Throws InputError.
void LogQueriesTo(const std::string& folder);
bool LogsQueries();
/// The file is named by the answer and a hash of the text, so it never replaces a different query. Throws InputError.
void LogQuery(std::string_view answer, const std::string& text);

}  // namespace tircheck::smt
