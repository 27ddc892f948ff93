#include "cli/flags/report_form.hpp"

namespace gpuwhy {
namespace embedded {
std::string_view demo_trace();
}

Command demo_command() {
  Command command{.name = "demo",
                  .summary = "The report on a bundled real trace of GPT-2 training on an H200; needs no GPU",
                  .examples = {"gpuwhy demo", "gpuwhy demo --kernels --html demo.html"}};
  return with_report(command, [](const AnalysisFlags&) {
    std::vector<Recording> recordings;
    recordings.push_back(import_bytes("gpt2_naive.json.gz", embedded::demo_trace(), {}));
    return recordings;
  });
}

}  // namespace gpuwhy
