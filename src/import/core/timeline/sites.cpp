#include "import/core/timeline/sites.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/frameworks/pytorch.hpp"

namespace gpuwhy {
namespace {

// A site by the names of its ranges; 0 where it has none.
struct SiteKey {
  NameId frame = 0;
  NameId module = 0;
  Pass pass = Pass::unknown;

  auto operator<=>(const SiteKey&) const = default;
};

class SiteFinder {
 public:
  explicit SiteFinder(Recording& recording) : recording_(recording), said_(recording.names.size()) {}

  void locate(HostTimeline& host) {
    // Backward runs on a thread of its own, which may come first, so forward operators have a round to themselves.
    forward_.clear();
    nodes_.clear();
    for (const HostRange& range : host.ranges) {
      if (said_by(range).pass == Pass::backward) nodes_.push_back(range.start);
    }
    std::ranges::sort(nodes_);
    for (const bool backward_round : {false, true}) {
      for (HostRange& range : host.ranges) {
        const Index outer = range.parent == kNone ? kNone : host.ranges[range.parent].site;
        const SiteKey key = key_of(range, outer == kNone ? SiteKey{} : keys_[outer]);
        range.site = key == SiteKey{} ? kNone : outer != kNone && key == keys_[outer] ? outer : intern(key);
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
  const SiteKey& said_by(const HostRange& range) {
    std::optional<SiteKey>& said = said_[range.name];
    if (said) return *said;
    const std::string_view name = recording_.names[range.name];
    said.emplace();
    if (pytorch::user_code(name)) said->frame = range.name;
    if (!pytorch::module_of(name).empty()) said->module = range.name;
    if (pytorch::is_autograd_node(name)) said->pass = Pass::backward;
    if (pytorch::is_optimizer(name)) said->pass = Pass::optimizer;
    return *said;
  }

  SiteKey key_of(const HostRange& range, SiteKey key) {
    const SiteKey& said = said_by(range);
    if (said.pass == Pass::optimizer) {
      key.pass = Pass::optimizer;
      // Given a closure, as Lightning does, a step first runs the forward and backward passes.
      const auto after = std::ranges::lower_bound(nodes_, range.end);
      closure_end_ = after == nodes_.begin() ? range.start : *(after - 1);
    } else if (range.kind == RangeKind::python) {
      if (said.frame != 0) key.frame = said.frame;
      if (said.module != 0) key.module = said.module;
    } else if (range.kind == RangeKind::op && said.pass == Pass::backward && key.pass != Pass::backward) {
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
    if (key.frame == 0 && key.module == 0) return;
    Forward& forward = forward_.try_emplace(range.sequence, Forward{range.thread}).first->second;
    forward.key = forward.thread == range.thread ? key : SiteKey{};
  }

  Index intern(const SiteKey& key) {
    const auto [entry, fresh] = indices_.try_emplace(key, keys_.size());
    if (!fresh) return entry->second;
    keys_.push_back(key);
    Site& site = recording_.sites.emplace_back(pytorch::user_code(recording_.names[key.frame]).value_or(Site{}));
    site.module = pytorch::module_of(recording_.names[key.module]);
    site.pass = key.pass;
    return entry->second;
  }

  Recording& recording_;
  std::vector<std::optional<SiteKey>> said_;  // by NameId
  std::vector<SiteKey> keys_;                 // beside Recording::sites
  std::map<SiteKey, Index> indices_;
  std::unordered_map<std::uint32_t, Forward> forward_;  // by sequence number
  std::vector<Nanoseconds> nodes_;                      // when autograd's nodes start
  Nanoseconds closure_end_ = 0;                         // in the latest optimizer step
};

bool shows_pytorch(const Recording& recording) {
  std::vector<bool> is_kernel(recording.names.size());
  for (const Gpu& gpu : recording.gpus) {
    for (const GpuEvent& event : gpu.events) is_kernel[event.name] = true;
    for (const KernelTotals& totals : gpu.kernel_totals) is_kernel[totals.name] = true;
  }
  for (NameId id = 0; id < is_kernel.size(); ++id) {
    if (is_kernel[id] ? pytorch::is_own_kernel(recording.names[id]) : pytorch::is_aten(recording.names[id]))
      return true;
  }
  return false;
}

}  // namespace

void find_sites(Recording& recording) {
  if (recording.framework == Framework::none && shows_pytorch(recording)) recording.framework = Framework::pytorch;
  SiteFinder finder(recording);
  for (HostTimeline& host : recording.hosts) finder.locate(host);
}

}  // namespace gpuwhy
