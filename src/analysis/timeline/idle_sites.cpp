// A gap ends with a launch, whose site says only where the wait ended. So the time up to that launch goes to wherever
// its thread was seen meanwhile. A gap that is too short for that, or whose work was queued before it began, goes to
// the site of that work.
#include "analysis/timeline/idle_sites.hpp"

#include <algorithm>

namespace gpuwhy {

IdleSites::IdleSites(const Timeline& timeline) : timeline_(timeline) {
  if (timeline.host().samples.empty() && !timeline.recording().frames.empty()) {
    stacks_.emplace(timeline.host(), [&](const HostRange& range) { return timeline.site(range.site).frame != kNone; });
  }
}

// The thread's sites at even distances.
std::vector<Index> IdleSites::seen_during(Interval time, std::uint32_t thread) const {
  std::vector<Index> sites;
  if (stacks_) {
    for (const Nanoseconds moment : moments_in(time)) sites.push_back(timeline_.site_at(stacks_->on(thread, moment)));
    return std::ranges::count(sites, kNone) == std::ssize(sites) ? std::vector<Index>() : sites;
  }
  const std::vector<HostSample>& samples = timeline_.host().samples;
  auto sample = std::ranges::lower_bound(samples, std::pair(thread, time.start), {},
                                         [](const HostSample& each) { return std::pair(each.thread, each.time); });
  for (; sample != samples.end() && sample->thread == thread && sample->time < time.end; ++sample) {
    sites.push_back(sample->site);
  }
  return sites;
}

std::vector<IdleSites::Share> IdleSites::of(const Gap& gap) const {
  const auto site_of = [&](Index position) {
    if (position == kNone) return kNone;
    const Index replay = timeline_.replay_site(timeline_[position]);
    return replay != kNone ? replay : timeline_.site_at(timeline_.range_of(timeline_[position]));
  };
  const auto launch_of = [&](Index position) {
    return position == kNone ? nullptr : timeline_.launch_of(timeline_[position]);
  };
  const Index before = gap.next == 0 ? kNone : std::min(gap.next, timeline_.size()) - 1;
  const CallSite& next = timeline_.site(site_of(gap.next));
  const HostCall* launch = launch_of(gap.next);
  const Interval waited{gap.time.start, launch != nullptr ? std::min(gap.time.end, launch->start) : gap.time.end};

  // Inside a backward pass the samples show only the line that started it.
  const bool in_backward = next.pass == Pass::backward && timeline_.site(site_of(before)).pass == Pass::backward;
  std::vector<Index> seen;
  for (const HostCall* call : {launch, launch_of(before)}) {
    if (call == nullptr || waited.length() <= 0 || !seen.empty() || (in_backward && !stacks_)) continue;
    seen = seen_during(waited, call->thread);
  }
  std::vector<Share> shares;
  for (const Index site : seen) {
    const CallSite& here = timeline_.site(site);
    // Forward is only what is left when no other pass is seen, which says nothing of a host that launches no kernel.
    const Pass pass = here.pass == Pass::forward ? Pass::unknown : here.pass;
    const bool as_next = pass == Pass::unknown && here.line == next.line && here.file == next.file;
    shares.push_back({site, as_next ? next.pass : pass, 1.0 * waited.length() / seen.size()});
  }
  const Nanoseconds rest = gap.time.length() - (seen.empty() ? 0 : waited.length());
  if (rest > 0) shares.push_back({site_of(gap.next), next.pass, static_cast<double>(rest)});
  return shares;
}

Index IdleSites::main_site(const Gap& gap) const {
  std::map<Site, Share> sites;
  for (const Share& share : of(gap)) {
    sites.try_emplace(timeline_.site(share.site), Share{share.site}).first->second.ns += share.ns;
  }
  const auto most = std::ranges::max_element(sites, {}, [](const auto& entry) { return entry.second.ns; });
  return most == sites.end() ? kNone : most->second.site;
}

}  // namespace gpuwhy
