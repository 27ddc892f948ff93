#include "analysis/trials/refusal.hpp"

#include "analysis/trials/pace.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kLinesShown = 12;
constexpr std::int64_t kFewestSteps = 8;  // the warm-up, the step that starts the clock, and those timed

std::string last_lines(const ProgramRun& run) {
  if (trim(run.output).empty()) return "";
  const std::vector<std::string_view> lines = split(trim(run.output), '\n');
  return "\nits last output was:\n  " + join({lines.end() - std::min(lines.size(), kLinesShown), lines.end()}, "\n  ");
}

}  // namespace

void require_baseline(const ProgramRun& run) {
  if (run.spans_nodes) {
    throw Error("the job spans several nodes, whose trials gpuwhy cannot keep in step",
                "try it on one node, and give the recipe to gpuwhy run --apply on all of them");
  }
  if (run.ending == Ending::crashed || run.ending == Ending::out_of_memory) {
    throw Error("the program fails as it is: " + run.error, "check that it runs without gpuwhy" + last_lines(run));
  }
  if (step_time(run) && (run.ending == Ending::stopped || run.ending == Ending::exited)) return;
  if (run.ending == Ending::interrupted) {
    throw Error("interrupted before the program was timed", "there are no results, and your files are as they were");
  }
  if (!run.has_pytorch && run.ending == Ending::exited) {
    throw Error("no Python that gpuwhy could enter imported PyTorch",
                "try works on PyTorch programs that keep PYTHONPATH and run without -I, -E or -S; for any other, "
                "gpuwhy run gives the plan" +
                    last_lines(run));
  }
  const std::int64_t steps = run.ranks.empty() ? 0 : run.ranks[0].steps;
  const std::string marks = steps > 0 ? ""
                                      : "; a step ends with an optimizer's step, a backward pass, generate(), the "
                                        "call of a model outside compiled code, or gpuwhy.step()";
  if (run.ending == Ending::out_of_time) {
    throw Error(fmt::format("the budget of {:.0f} s ran out before the program was timed", run.seconds),
                "give a larger --budget" + marks + last_lines(run));
  }
  throw Error(fmt::format("the program ended after {}", format_count(steps, "step")),
              fmt::format("let it run at least {}{}{}", kFewestSteps, marks, steps > 0 ? "" : last_lines(run)));
}

}  // namespace gpuwhy
