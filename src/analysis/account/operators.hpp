// Which operator a kernel does the work of. An operator's work is counted once, however many kernels it launches.
#pragma once

#include <map>
#include <vector>

#include "analysis/cost/cost.hpp"
#include "analysis/timeline/timeline.hpp"

namespace gpuwhy {

struct OperatorMatch {
  enum class Model : std::uint8_t {
    none,      // the operator, if there is one, only lends its name
    exact,     // it has a cost model
    touching,  // it has none, but the kernel streams memory and the arguments are recorded
  };

  Index range = kNone;
  Model model = Model::none;
  Index echo = 0;  // tells apart the steps that borrow this range from another; 0 for the call that it timed

  // Whether all kernels with this match share one cost.
  bool shared() const { return model != Model::none; }
};

class OperatorFinder {
 public:
  explicit OperatorFinder(const Timeline& timeline);

  // By position in the timeline. NVTX slows the host, so a program under `run` may use it for a few steps only.
  // Another step that runs the very same kernels, in the same order and with the same grids, takes their operators.
  std::vector<OperatorMatch> match_all(const std::vector<Interval>& steps);
  OpCost cost(const OperatorMatch& match, const KernelClass& main_kernel) const;
  // For a convolution whose strides were not recorded, the inputs of the operator that ran next; else kNone.
  Index result_inputs(const OperatorMatch& match) const;

 private:
  OperatorMatch of(const GpuEvent& event);
  void lend(const std::vector<Interval>& steps, std::vector<OperatorMatch>& matches) const;
  bool is_math(NameId op);
  bool is_indexed(NameId op);
  bool is_streaming(NameId op, NameId kernel);

  const Timeline& timeline_;
  const HostTimeline& host_;
  std::vector<std::optional<bool>> math_, indexed_;  // by NameId
  std::map<std::pair<NameId, NameId>, bool> streaming_;
};

}  // namespace gpuwhy
