// Gives the work of a window what XLA and NCCL said of it: a label with an operator, its cost and its site, and a
// collective.
#pragma once

#include "import/core/hlo/cost_table.hpp"
#include "import/core/timeline/tables.hpp"
#include "import/formats/run/labels/carrier.hpp"
#include "import/formats/run/payloads/exchanges.hpp"

namespace gpuwhy::run_import {

class Purposes {
 public:
  Purposes(const Contents& contents, Recording& recording, SiteTable& sites);

  // Puts its labels inside those that were carried. Returns a collective, or kNone, for each work of the window.
  std::vector<Index> apply(const TracedWindow& window, HostLabels& labels, CarriedLabels& carried);
  void warn();  // after the last window

 private:
  // What was launched for one execution of an instruction, or of NCCL's calls.
  struct Execution {
    record::Purpose purpose;
    Interval time;  // of its calls into CUDA
    std::vector<Index> work;
  };
  struct Meaning {
    HostRange range;
    std::optional<Collective> collective;
  };

  static std::vector<Execution> executions_in(const TracedWindow& window);
  const Meaning* meaning_of(std::size_t process, std::uint32_t instruction);
  void add_collectives(const TracedWindow& window, const Execution& execution, const Meaning* meaning,
                       std::vector<Index>& of_work);

  const Contents& contents_;
  Recording& recording_;
  SiteTable& sites_;
  hlo::CostTable costs_;
  CollectiveTable collectives_;
  Exchanges exchanges_;
  std::map<std::pair<std::size_t, std::uint32_t>, std::optional<Meaning>> meanings_;  // nothing if it is unreadable
  std::map<std::tuple<std::size_t, std::uint32_t, std::uint32_t, std::size_t>, std::vector<Index>> shared_out_;
  std::int64_t unreadable_ = 0, unmatched_ = 0;
};

}  // namespace gpuwhy::run_import
