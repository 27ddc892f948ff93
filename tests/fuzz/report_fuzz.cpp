// A file of any format, from its bytes to a report. Its seeds are the timelines and summaries.
#include "import/import.hpp"
#include "report_checks.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) { check_report(import_bytes("fuzz", bytes, {})); }
