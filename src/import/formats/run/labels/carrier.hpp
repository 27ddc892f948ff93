// Gives every launch of a window a label: its own, or that of the launch that stood in its place in a labelled step.
// The kernels of a CUDA graph take theirs from its capture.
#pragma once

#include <deque>
#include <unordered_set>

#include "import/formats/run/labels/host_labels.hpp"

namespace gpuwhy::run_import {

struct CarriedLabels {
  std::vector<Index> of_work, of_call;         // beside the window's; into HostLabels::ranges, or kNone
  std::unordered_set<std::uint32_t> labelled;  // the correlation ids that had a label of their own

  bool was_labelled(std::uint32_t correlation) const { return labelled.contains(correlation); }
};

class Carrier {
 public:
  // Adds inputs, frames and sites to `recording`, whose names `contents` uses.
  Carrier(const Contents& contents, Recording& recording);

  // A process's windows must come in order.
  CarriedLabels carry(const TracedWindow& window, HostLabels& labels);
  SiteTable& sites() { return sites_; }
  Index site_of(std::size_t process, const record::StackSample& sample) {
    return processes_[process].meanings.site_of(sample);
  }

 private:
  // A call that launched work or waited for it.
  struct Issued {
    const record::Call* call = nullptr;
    Looks looks;
    std::vector<Index> work;  // positions in the window
    Nanoseconds time_ns = 0;
    const record::Origin* origin = nullptr;
  };
  struct Process {
    explicit Process(Meanings of_labels) : meanings(std::move(of_labels)) {}
    Meanings meanings;
    std::optional<Lender> eager, captured;
    std::map<std::vector<Looks>, std::vector<Lender::Borrowed>> graphs;
  };

  std::vector<Issued> calls_in(const TracedWindow& window) const;
  static void carry_thread(std::span<const Issued> calls, const Lender::Launch*& own, Process& process,
                           const TracedWindow& window, HostLabels& labels, CarriedLabels& carried);
  static void carry_graph(const Issued& launch, Process& process, const TracedWindow& window, LabelWriter& writer,
                          CarriedLabels& carried);

  const Contents& contents_;
  const StringPool& names_;
  SiteTable sites_;
  std::set<NameId> ranges_;
  std::deque<Process> processes_;
};

}  // namespace gpuwhy::run_import
