#include "cli/flags/report_form.hpp"

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "cli/flags/output_paths.hpp"
#include "present/json/report.hpp"
#include "present/report/report_document.hpp"
#include "present/writers/csv.hpp"
#include "present/writers/writers.hpp"

namespace gpuwhy {

Command with_report(Command command, const std::function<std::vector<Recording>(const AnalysisFlags&)>& read) {
  struct Flags : ReportFlags {
    bool json = false;
    bool csv = false;
    bool markdown = false;
  };
  const auto flags = std::make_shared<Flags>();
  command.options.push_back({"--json", "", "Print JSON", &flags->json});
  command.options.push_back({"--csv", "", "Print the table of kernels, or that of --by, as CSV", &flags->csv});
  command.options.push_back({"--markdown", "", "Print Markdown, for a pull request", &flags->markdown});
  flags->add_to(command.options);
  command.run = [flags, read] {
    if (flags->json + flags->csv + flags->markdown > 1) {
      throw Error("--json, --csv and --markdown each print to stdout", "choose one");
    }
    const char* form = flags->json ? "--json" : flags->csv ? "--csv" : flags->markdown ? "--markdown" : "";
    std::FILE* stream = result_stream({flags->html, flags->perfetto}, form);
    flags->prepare();
    const Report report = flags->make_report(read(flags->analysis));
    flags->write_page(report);
    flags->write_timeline(report);
    const auto has_kernels = [](const GpuReport& gpu) { return !gpu.kernels.empty(); };
    if (flags->csv && std::ranges::none_of(report.gpus, has_kernels)) {
      print_notice("warning: this input has no kernels, so the table is empty");
    }
    print_result(flags->json       ? report_json(report)
                 : flags->csv      ? report_csv(report)
                 : flags->markdown ? markdown_of(report_document(report, kRoomInMarkdown))
                                   : flags->render(report, stream),
                 stream);
    return 0;
  };
  return command;
}

}  // namespace gpuwhy
