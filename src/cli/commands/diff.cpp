#include "present/diff/diff.hpp"

#include <memory>

#include "base/error.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "cli/flags/output_paths.hpp"
#include "cli/flags/report_flags.hpp"

namespace gpuwhy {
namespace {

struct DiffFlags {
  std::optional<std::string> before;
  std::optional<std::string> after;
  std::optional<std::string> limit;
  std::optional<std::string> html;
  AnalysisFlags analysis;
  bool json = false;
  bool markdown = false;
};

// "5%" or "5". A bare "0.05" could mean 5% or 0.05%, and a gate must not guess.
double limit_of(const std::string& text) {
  const bool has_sign = text.ends_with('%');
  const double percent = parse_number(trim(std::string_view(text).substr(0, text.size() - has_sign))).value_or(-1);
  if (percent == 0 || percent >= 1 || (percent > 0 && has_sign)) return percent / 100;
  throw bad_value("--fail-if-slower", text, "give a percentage, such as 5% or 0.5%");
}

int run_diff(const DiffFlags& flags) {
  if (flags.json && flags.markdown) throw Error("--json and --markdown both print to stdout", "choose one");
  if (flags.before == "-" && flags.after == "-") throw Error("only one run can come from stdin", "name a file");
  const std::optional<double> limit = flags.limit ? std::optional(limit_of(*flags.limit)) : std::nullopt;
  if (flags.html) check_page_path(*flags.html);
  std::FILE* stream = result_stream({flags.html}, flags.json ? "--json" : flags.markdown ? "--markdown" : "");
  const AnalysisOptions options = flags.analysis.options();

  // One run's events are freed before the other's are read.
  const Report before = analyze(flags.analysis.read({*flags.before}), options);
  const Report after = analyze(flags.analysis.read({*flags.after}), options);
  const Diff diff = diff_reports(before, after);
  if (flags.html) write_file(*flags.html, diff_page(diff, limit));
  print_result(flags.json       ? diff_json(diff, limit)
               : flags.markdown ? diff_markdown(diff, limit)
                                : render_diff(diff, limit, Console::of(stream)),
               stream);
  for (const Warning& warning : diff.warnings) print_notice("warning: " + warning.text);
  return static_cast<int>(limit && diff.slower_by_more_than(*limit) ? Exit::gate_failed : Exit::success);
}

}  // namespace

Command diff_command() {
  const auto flags = std::make_shared<DiffFlags>();
  Command command{
      .name = "diff",
      .summary = "What changed between two runs; a gate for CI",
      .examples = {"gpuwhy diff before.json.gz after.json.gz",
                   "gpuwhy diff main/ branch/ --fail-if-slower 5% --markdown --html diff.html"},
      .options = {{"BEFORE", "", "A trace or recording, or a folder of ranks", &flags->before, true},
                  {"AFTER", "", "The same for the run to judge", &flags->after, true},
                  {"--fail-if-slower", "PERCENT", "Exit 1 if a step is slower by more than this", &flags->limit},
                  {"--json", "", "Print JSON", &flags->json},
                  {"--markdown", "", "Print Markdown, for a pull request", &flags->markdown},
                  {"--html", "FILE", "Also write a page that works offline", &flags->html}}};
  flags->analysis.add_to(command.options);
  command.run = [flags] { return run_diff(*flags); };
  return command;
}

}  // namespace gpuwhy
