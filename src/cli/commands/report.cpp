#include <memory>

#include "cli/flags/report_form.hpp"

namespace gpuwhy {

Command report_command() {
  struct Flags {
    std::vector<std::string> paths;
    ReportFlags report;
    ReportForm form;
  };
  const auto flags = std::make_shared<Flags>();
  Command command{
      .name = "report",
      .summary = "Where the GPU's time went and what to fix first, from a trace, recording or log",
      .examples = {"gpuwhy report trace.json.gz", "gpuwhy report traces/ --kernels --step-ms 144",
                   "gpuwhy report job.gpuwhy --json", "gpuwhy report trace.json.gz --html report.html"},
      .options = {{"PATH", "", "Files or folders, told apart by content; - is standard input", &flags->paths, true}}};
  flags->form.add_to(command.options);
  flags->report.add_to(command.options);
  command.run = [flags] {
    flags->form.check();
    flags->report.prepare();
    const std::vector<Recording> recordings = flags->report.analysis.read(flags->paths);
    const Report report = flags->report.make_report(recordings);
    flags->report.write_page(report);
    flags->form.print(report, flags->report);
    return 0;
  };
  return command;
}

}  // namespace gpuwhy
