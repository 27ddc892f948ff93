#include <cmath>

#include "base/text.hpp"
#include "import/core/hlo/scope.hpp"
#include "import/core/hlo/text.hpp"
#include "import/formats/run/payloads/sources.hpp"
#include "report_checks.hpp"

// A form feed ends each of an instruction's five texts.
void gpuwhy::fuzz::run(std::string_view bytes) {
  std::vector<std::string_view> texts = split(bytes, '\f');
  texts.resize(5);
  std::optional<hlo::Instruction> instruction = hlo::parse_instruction(texts[0], texts[1], texts[2]);
  if (!instruction) return;
  instruction->metadata = run_import::origin_of(*instruction, texts[3], texts[4]);
  Recording recording;
  SiteTable sites(recording);
  const Index site = hlo::site_of(instruction->metadata, sites);
  hlo::collective_of(*instruction, recording.names);
  recording.inputs.push_back(hlo::inputs_of(*instruction));
  require(!hlo::operator_name(*instruction).empty(), "an instruction has a name");
  const StatedWork work = hlo::work_of(*instruction).value_or(StatedWork{});
  for (const std::optional<double> amount : {work.flops, work.bytes}) {
    require(!amount || (std::isfinite(*amount) && *amount > 0), "FLOPs and bytes are amounts");
  }

  // The instruction as the one kernel of a profile.
  const NameId name = recording.names.intern(hlo::operator_name(*instruction));
  recording.stated[0] = work;
  recording.hosts.push_back(
      {.calls = {{.end = 1, .range = 0}}, .ranges = {{.end = 1, .name = name, .inputs = 0, .site = site}}});
  recording.gpus.push_back(
      {.device = {.name = "NVIDIA H200"}, .host = 0, .events = {{.end = kMillisecond, .name = name, .launch = 0}}});
  check_report(recording);
}
