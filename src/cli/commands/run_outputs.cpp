#include "cli/commands/run_outputs.hpp"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/output.hpp"
#include "cli/flags/output_paths.hpp"
#include "present/json/report.hpp"
#include "present/report/report_document.hpp"
#include "present/writers/csv.hpp"
#include "present/writers/writers.hpp"
#include "record/file_name.hpp"

namespace gpuwhy {

void RunOutputs::add_to(std::vector<Option>& options) {
  options.push_back({"--no-report", "", "Print no report, and write no page unless --html names one", &no_report});
  options.push_back({"--no-html", "", "Write no page beside the recording", &no_html});
  options.push_back({"--json", "FILE", "Also write the report as JSON; every FILE takes %h, %r and %p", &json});
  options.push_back({"--csv", "FILE", "Also write the table of kernels, or that of --by, as CSV", &csv});
  options.push_back({"--markdown", "FILE", "Also write the report as Markdown", &markdown});
  report.add_to(options);
}

void RunOutputs::prepare(const record::Start& start, const std::string& recording) {
  if (no_html && report.html) throw Error("--html and --no-html contradict each other", "give one of them");
  std::vector<std::pair<std::string_view, std::string>> taken{{"-o", recording}};
  for (const auto& [flag, path, form] :
       {std::tuple("--json", &json, OutputForm::json), std::tuple("--csv", &csv, OutputForm::csv),
        std::tuple("--markdown", &markdown, OutputForm::markdown),
        std::tuple("--perfetto", &report.perfetto, OutputForm::timeline),
        std::tuple("--html", &report.html, OutputForm::page)}) {
    if (!*path) continue;
    const std::string& name = path->emplace(record::expand_file_name(**path, start));
    for (const auto& [other_flag, other] : taken) {
      if (!same_file(name, other)) continue;
      throw Error(fmt::format("{} and {} both name {}", other_flag, flag, name), "give each its own file");
    }
    check_output_path(flag, name, form);
    taken.emplace_back(flag, name);
    unwritten.push_back(name);
  }
  report.prepare();
}

void RunOutputs::write(const std::string& recording) {
  print_notice("the recording is " + recording);
  // Reading a pipe back would take the recording from its reader, and wait for good.
  if (std::error_code failure; !std::filesystem::is_regular_file(recording, failure)) {
    return print_notice("there is no report, as the recording is not in a file that can be read back");
  }
  if (!report.html && !no_html && !no_report && !Destination::of(recording).stream) {
    report.html = page_beside(recording);
    const auto is_page = [&](const std::string& path) { return same_file(path, *report.html); };
    if (report.html && std::ranges::any_of(unwritten, is_page)) report.html.reset();
    if (!report.html) print_notice("there is no page, as its name is taken or cannot be written; use --html FILE");
  }
  if (no_report && !json && !csv && !markdown && !report.html && !report.perfetto) return;
  const std::vector<Recording> recordings = report.analysis.read({recording});
  const Report result = report.make_report(recordings);
  if (!no_report) std::fputs(report.render(result, stderr).c_str(), stderr);
  const auto save = [&](const std::string& path, const std::string& content) {
    write_file(path, content);
    std::erase(unwritten, path);
  };
  if (json) save(*json, report_json(result));
  if (csv) save(*csv, report_csv(result));
  if (markdown) save(*markdown, markdown_of(report_document(result, kRoomInMarkdown)));
  // The largest come last, so that a full disk costs the least.
  report.write_page(result);
  if (report.html) std::erase(unwritten, *report.html);
  report.write_timeline(result);
  unwritten.clear();
  if (report.html) print_notice("the page is " + *report.html);
}

}  // namespace gpuwhy
