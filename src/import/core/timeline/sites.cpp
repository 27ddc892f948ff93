#include "import/core/timeline/sites.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "import/core/timeline/site_table.hpp"
#include "model/frameworks/libraries.hpp"
#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

struct SiteKey {
  Index frame = kNone;
  Pass pass = Pass::unknown;

  auto operator<=>(const SiteKey&) const = default;
};

class SiteFinder {
 public:
  explicit SiteFinder(Recording& recording)
      : recording_(recording), table_(recording), passes_(recording.names.size()) {}

  void locate(HostTimeline& host) {
    // Backward runs on a thread of its own, which may come first, so forward operators have a round to themselves.
    forward_.clear();
    nodes_.clear();
    for (const HostRange& range : host.timed_ranges()) {
      if (pass_named_by(range) == Pass::backward) nodes_.push_back(range.start);
    }
    std::ranges::sort(nodes_);
    for (const bool backward_round : {false, true}) {
      for (HostRange& range : std::span(host.ranges).first(host.timed_ranges().size())) {
        const Index outer = range.parent == kNone ? kNone : host.ranges[range.parent].site;
        const SiteKey around =
            outer == kNone ? SiteKey{} : SiteKey{recording_.sites[outer].frame, recording_.sites[outer].pass};
        const SiteKey key = key_of(range, around);
        range.site = key == around ? outer : table_.site(key.frame, key.pass);
        if (!backward_round && range.sequence != 0 && key.pass != Pass::backward) remember(range, key);
      }
      if (forward_.empty()) return;
    }
  }

 private:
  struct Forward {
    std::uint32_t thread = 0;
    SiteKey key;
  };

  // What a name says, whatever lies around it.
  Pass pass_named_by(const HostRange& range) {
    std::optional<Pass>& pass = passes_[range.name];
    if (pass) return *pass;
    const std::string_view name = recording_.names[range.name];
    return *(pass = pytorch::is_optimizer(name)       ? Pass::optimizer
                    : pytorch::is_autograd_node(name) ? Pass::backward
                                                      : Pass::unknown);
  }

  Index frame_of(const HostRange& range, Index caller) {
    const auto [entry, fresh] = frames_.try_emplace(std::uint64_t{caller} << 32 | range.name, caller);
    if (!fresh) return entry->second;
    const std::string_view name = recording_.names[range.name];
    if (const std::string_view module = pytorch::module_of(name); !module.empty()) {
      entry->second = table_.module(caller, module);
    } else if (const std::optional<Site> code = pytorch::code_of(name)) {
      entry->second = table_.python(caller, code->file, code->function, code->line);
    }
    return entry->second;
  }

  SiteKey key_of(const HostRange& range, SiteKey key) {
    const Pass named = pass_named_by(range);
    if (named == Pass::optimizer) {
      key.pass = Pass::optimizer;
      // Given a closure, as Lightning does, a step first runs the forward and backward passes.
      const auto after = std::ranges::lower_bound(nodes_, range.end);
      closure_end_ = after == nodes_.begin() ? range.start : *(after - 1);
    } else if (range.kind == RangeKind::python) {
      key.frame = frame_of(range, key.frame);
    } else if (range.kind == RangeKind::op && named == Pass::backward && key.pass != Pass::backward) {
      // Only the outermost node: those that checkpointing runs inside it are numbered by another thread.
      if (const auto origin = forward_.find(range.sequence); origin != forward_.end()) key = origin->second.key;
      key.pass = Pass::backward;
    } else if (range.kind == RangeKind::op &&
               (key.pass == Pass::unknown || (key.pass == Pass::optimizer && range.start < closure_end_))) {
      key.pass = Pass::forward;
    }
    return key;
  }

  // Operators share a number until one of them makes a node, so the last counts. Each thread has numbers of its own,
  // and one that two of them used leads nowhere.
  void remember(const HostRange& range, const SiteKey& key) {
    if (key.frame == kNone) return;
    Forward& forward = forward_.try_emplace(range.sequence, Forward{range.thread}).first->second;
    forward.key = forward.thread == range.thread ? key : SiteKey{};
  }

  Recording& recording_;
  SiteTable table_;
  std::vector<std::optional<Pass>> passes_;             // by NameId
  std::unordered_map<std::uint64_t, Index> frames_;     // by caller and name
  std::unordered_map<std::uint32_t, Forward> forward_;  // by sequence number
  std::vector<Nanoseconds> nodes_;                      // when autograd's nodes start
  Nanoseconds closure_end_ = 0;                         // in the latest optimizer step
};

// Of several, the first in the enum counts: other libraries are used from PyTorch, and not the other way round.
Framework framework_of(const Recording& recording) {
  std::vector<bool> is_kernel(recording.names.size());
  for (const Gpu& gpu : recording.gpus) {
    for (const GpuEvent& event : gpu.events) is_kernel[event.name] = true;
    for (const KernelTotals& totals : gpu.kernel_totals) is_kernel[totals.name] = true;
  }
  std::set<Framework> shown;
  for (NameId id = 0; id < is_kernel.size(); ++id) {
    shown.insert(is_kernel[id] ? framework_of_kernel(recording.names[id]) : framework_of_range(recording.names[id]));
  }
  shown.erase(Framework::none);
  return shown.empty() ? Framework::none : *shown.begin();
}

}  // namespace

void find_sites(Recording& recording) {
  if (recording.framework == Framework::none) recording.framework = framework_of(recording);
  SiteFinder finder(recording);
  for (HostTimeline& host : recording.hosts) finder.locate(host);
}

}  // namespace gpuwhy
