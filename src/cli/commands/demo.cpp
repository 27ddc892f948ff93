#include <memory>

#include "cli/flags/report_form.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view demo_trace();
}

Command demo_command() {
  struct Flags {
    ReportFlags report;
    ReportForm form;
  };
  const auto flags = std::make_shared<Flags>();
  Command command{.name = "demo",
                  .summary = "The report on a bundled real trace of GPT-2 training on an H200; needs no GPU",
                  .examples = {"gpuwhy demo", "gpuwhy demo --kernels --html demo.html"}};
  flags->form.add_to(command.options);
  flags->report.add_to(command.options);
  command.run = [flags] {
    flags->form.check();
    flags->report.prepare();
    const Recording recording = import_bytes("gpt2_naive.json.gz", embedded::demo_trace(), {});
    const Report report = flags->report.make_report({&recording, 1});
    flags->report.write_page(report);
    flags->form.print(report, flags->report);
    return 0;
  };
  return command;
}

}  // namespace gpuwhy
