#pragma once

#include <string>
#include <string_view>

namespace tircheck::report {

/// As text in HTML or XML, in an element or in a quoted attribute. What XML cannot hold becomes `?`.
std::string Escape(std::string_view text);

/// A whole page, which loads and runs nothing. `body` is HTML.
std::string HtmlPage(std::string_view title, std::string_view body);

}  // namespace tircheck::report
