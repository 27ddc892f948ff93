// The forms in which `report` and `demo` print their result.
#pragma once

#include <functional>
#include <vector>

#include "cli/flags/report_flags.hpp"

namespace gpuwhy {

// Adds the flags of a report and of its forms to `command`, and makes it print the report on what `read` returns.
Command with_report(Command command, const std::function<std::vector<Recording>(const AnalysisFlags&)>& read);

}  // namespace gpuwhy
