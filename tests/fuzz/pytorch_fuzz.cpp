#include "import/formats/pytorch/trace.hpp"
#include "report_checks.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  // Small chunks put the cuts between them within reach of short inputs.
  check_report(finished(read_pytorch_trace("fuzz", read_from(bytes), 1024)));
}
