// Gives each execution of an instruction a label of its own, with its cost and its site.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "import/core/hlo/cost_table.hpp"
#include "import/core/timeline/site_table.hpp"
#include "import/core/timeline/tables.hpp"
#include "import/formats/jax/program.hpp"

namespace gpuwhy::jax {

// What an event says of the instruction that launched it.
struct Origin {
  NameId program = 0;  // "jit_step(16)", or only "jit_step"
  NameId instruction = 0;
  NameId op_name = 0;
  NameId source = 0;           // "train.py:12", from XProf
  bool replayed = false;       // then `instruction` is only the graph's name
  std::int64_t execution = 0;  // the same for all events of one; 0 if not known
  std::int64_t correlation = 0;
};

using Protos = std::map<std::string, std::string_view, std::less<>>;  // by "jit_step(16)"

class Labeller {
 public:
  Labeller(Recording& recording, const Protos& protos, int local_gpus);

  // `origins` lie beside the GPU's events.
  void label(Gpu& gpu, std::vector<Origin>& origins);
  void warn();  // after the last GPU

 private:
  struct Meaning {
    HostRange range;
    Index collective = kNone;
    bool compiled = false;  // its HLO was found
  };
  using Execution = std::vector<Index>;  // its events

  Program* program_named(std::string_view name);
  void match_replays(const Gpu& gpu, NameId program, std::vector<Origin>& origins, const std::vector<Index>& events);
  void match_graphs(const Gpu& gpu, std::vector<Origin>& origins);
  std::optional<hlo::Instruction> instruction_of(const Origin& origin);
  const Meaning& meaning_of(const Origin& origin, const DeviceInfo& device);
  void add_label(Gpu& gpu, const Execution& execution, const Meaning& meaning);

  Recording& recording_;
  const Protos& protos_;
  int local_gpus_;
  SiteTable sites_;
  CollectiveTable collectives_;
  std::map<std::string_view, std::optional<Program>> programs_;  // nothing for a damaged one
  std::map<std::array<NameId, 4>, Meaning> meanings_;
  hlo::CostTable costs_{recording_};
  std::set<NameId> damaged_;
  std::int64_t unmatched_ = 0;
};

}  // namespace gpuwhy::jax
