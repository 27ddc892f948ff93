#include "import/formats.hpp"
#include "report_checks.hpp"

void gpuwhy::fuzz::run(std::string_view bytes) {
  const ImportOptions options;
  Input input("fuzz", "", read_from(bytes), options);
  if (!kKernelLog.detect(input.head())) return;
  const Report report = check_report(finished(kKernelLog.read(input)));
  for (const XidError& error : report.errors) {
    require(error.code == kFailedStart || (error.code > 0 && !error.gpu.empty()), "an Xid has a code and a GPU");
    require(!error.incidents.empty(), "an error has an incident");
  }
}
