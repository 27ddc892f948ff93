#include <memory>

#include "cli/flags/report_form.hpp"

namespace gpuwhy {

Command report_command() {
  const auto paths = std::make_shared<std::vector<std::string>>();
  Command command{
      .name = "report",
      .summary = "Where the GPU's time went and what to fix first, from a trace, recording or log",
      .examples = {"gpuwhy report trace.json.gz", "gpuwhy report traces/ --kernels --step-ms 144",
                   "gpuwhy report job.gpuwhy --json", "gpuwhy report trace.json.gz --html report.html"},
      .options = {{"PATH", "", "Files or folders, told apart by content; - is standard input", paths.get(), true}}};
  return with_report(command, [paths](const AnalysisFlags& flags) { return flags.read(*paths); });
}

}  // namespace gpuwhy
