#include <cmath>

#include "base/text.hpp"
#include "fuzz.hpp"
#include "import/core/hlo/scope.hpp"
#include "import/core/hlo/text.hpp"
#include "import/formats/run/payloads/sources.hpp"

// A form feed ends each of an instruction's five texts.
void gpuwhy::fuzz::run(std::string_view bytes) {
  std::vector<std::string_view> texts = split(bytes, '\f');
  texts.resize(5);
  std::optional<hlo::Instruction> instruction = hlo::parse_instruction(texts[0], texts[1], texts[2]);
  if (!instruction) return;
  instruction->metadata = run_import::origin_of(*instruction, texts[3], texts[4]);
  Recording recording;
  SiteTable sites(recording);
  hlo::site_of(instruction->metadata, sites);
  hlo::collective_of(*instruction, recording.names);
  hlo::inputs_of(*instruction);
  require(!hlo::operator_name(*instruction).empty(), "an instruction has a name");
  const StatedWork work = hlo::work_of(*instruction).value_or(StatedWork{});
  for (const std::optional<double> amount : {work.flops, work.bytes}) {
    require(!amount || (std::isfinite(*amount) && *amount > 0), "FLOPs and bytes are amounts");
  }
}
