#include <gtest/gtest.h>

#include "analysis/account/account.hpp"

namespace gpuwhy {
namespace {

TEST(Works, KnowEachOfTheirSitesWithMostTimeFirst) {
  Recording recording;
  recording.sites = {{{.file = "a.py"}}, {{.file = "b.py"}}};
  HostTimeline& host = recording.hosts.emplace_back();
  Gpu& gpu = recording.gpus.emplace_back(Gpu{.host = 0});
  Nanoseconds now = 0;
  for (const auto& [site, length] : {std::pair<Index, Nanoseconds>{0, 30}, {1, 20}, {kNone, 70}, {1, 25}}) {
    gpu.events.push_back({.start = now + 5,
                          .end = now + 5 + length,
                          .name = recording.names.intern("scale"),
                          .launch = static_cast<Index>(host.calls.size())});
    host.calls.push_back({.start = now + 1, .end = now + 2});
    host.ranges.push_back({.start = now, .end = now + 3, .name = recording.names.intern("aten::mul"), .site = site});
    now += 100;
  }
  nest(host);

  const Account account = open_account(recording, gpu, {});
  ASSERT_EQ(account.works().size(), 1U);
  const std::vector<SiteShare>& sites = account.works()[0].sites;
  ASSERT_EQ(sites.size(), 2U);
  EXPECT_EQ(std::pair(sites[0].site, sites[0].time_ns), std::pair(Index{1}, 45.0));
  EXPECT_EQ(std::pair(sites[1].site, sites[1].time_ns), std::pair(Index{0}, 30.0));
}

}  // namespace
}  // namespace gpuwhy
