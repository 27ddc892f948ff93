#include "cli/flags/report_form.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "present/json/report.hpp"
#include "present/report/report_document.hpp"
#include "present/writers/csv.hpp"
#include "present/writers/markdown.hpp"

namespace gpuwhy {

void ReportForm::add_to(std::vector<Option>& options) {
  options.push_back({"--json", "", "Print JSON", &json});
  options.push_back({"--csv", "", "Print the table of kernels as CSV", &csv});
  options.push_back({"--markdown", "", "Print Markdown, for a pull request", &markdown});
}

void ReportForm::check() const {
  if (json + csv + markdown > 1) throw Error("--json, --csv and --markdown each print to stdout", "choose one");
}

void ReportForm::print(const Report& report, const ReportFlags& flags) const {
  const auto has_kernels = [](const GpuReport& gpu) { return !gpu.kernels.empty(); };
  if (csv && std::none_of(report.gpus.begin(), report.gpus.end(), has_kernels)) {
    print_notice("warning: this input has no kernels, so the table is empty");
  }
  print_result(json       ? report_json(report)
               : csv      ? kernels_csv(report)
               : markdown ? markdown_of(report_document(report, kRoomInMarkdown))
                          : flags.render(report, stdout));
}

}  // namespace gpuwhy
