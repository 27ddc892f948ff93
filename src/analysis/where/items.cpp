#include "analysis/where/items.hpp"

#include <map>

#include "analysis/account/roofline.hpp"
#include "analysis/timeline/idle_sites.hpp"

namespace gpuwhy {

Spent spent_on(const Work& work, double share, double time_ns, Pass pass, const Peaks& peaks) {
  Spent spent{.time_ns = time_ns};
  spent.pass_ns[static_cast<std::size_t>(pass)] = time_ns;
  if (work.flops()) spent.flops = *work.flops() * share;
  if (work.bytes()) spent.bytes = *work.bytes() * share;
  if (work.bytes()) spent.bytes_ns = time_ns;
  if (may_do_math(work.category) && !work.flops()) {
    spent.uncounted_ns = time_ns;
  } else if (work.flops() && peaks.reference_tflops()) {
    spent.at_peak_ns = roofs_of(work, peaks).reference_ns * share;
  }
  return spent;
}

IdleScale::IdleScale(const Account& account) {
  Ledger whole;
  for (const Gap& gap : account.sweep.gaps) whole[gap.line()] += gap.time.length();
  const auto left_of = [&](Line line) { return whole[line] > 0 ? 1.0 * account.idle[line] / whole[line] : 0; };
  stalls_ = left_of(Line::host_stall);
  gaps_ = left_of(Line::launch_gaps);
}

std::string name_of(const Work& work, const Timeline& timeline) {
  return work.op != 0 ? std::string(timeline.name(work.op)) : short_kernel_name(timeline.name(work.parts[0].name));
}

std::vector<Item> items_of(const Account& account) {
  constexpr double kRounding = 1e-6;
  std::vector<Item> items;
  for (const Work& work : account.works()) {
    const double time_ns = work.time_ns();
    SiteShare rest{.time_ns = time_ns, .calls = work.calls};
    const auto add = [&](const SiteShare& part) {
      const Pass pass = account.timeline.site(part.site).pass;
      const double share = work.scaled && time_ns > 0 ? part.time_ns / time_ns : part.calls / work.calls;
      items.push_back({part.site, pass, &work, spent_on(work, share, part.time_ns, pass, account.peaks)});
    };
    for (const SiteShare& part : work.sites) {
      add(part);
      rest.time_ns -= part.time_ns;
      rest.calls -= part.calls;
    }
    if (rest.calls > kRounding * work.calls) add(rest);
  }
  if (account.timeline.recording().sites.empty()) {
    items.push_back({.spent = {.idle_ns = 1.0 * (account.idle[Line::host_stall] + account.idle[Line::launch_gaps])}});
    return items;
  }
  const IdleSites sites(account.timeline);
  const IdleScale scale(account);
  std::map<std::pair<Index, Pass>, double> idle_ns;
  for (const Gap& gap : account.sweep.gaps) {
    for (const IdleSites::Share& share : sites.of(gap)) idle_ns[{share.site, share.pass}] += share.ns * scale(gap);
  }
  for (const auto& [key, ns] : idle_ns) items.push_back({key.first, key.second, nullptr, {.idle_ns = ns}});
  return items;
}

}  // namespace gpuwhy
