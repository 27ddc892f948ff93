#include "import/core/text/timestamp.hpp"

#include <gmock/gmock.h>

#include "base/calendar.hpp"

namespace gpuwhy {
namespace {

constexpr Nanoseconds kJune13Evening = 1'749'857'272 * kSecond;  // 2025-06-13 23:27:52

Nanoseconds step(std::string_view from, std::string_view to) {
  TimestampReader reader;
  const Nanoseconds first = reader.read(from).value().time;
  return reader.read(to).value().time - first;
}

TEST(Timestamp, EverySpellingGivesTheSameTime) {
  for (const char* text : {"2025/06/13 23:27:52",
                           "2025-06-13T23:27:52Z",
                           "2025-06-14T01:27:52,000000+02:00",
                           "2025-06-13 16:27:52-0700",
                           "13.06.2025 23:27:52",
                           "13/06/2025 23:27:52",
                           "6/13/2025 11:27:52 PM",
                           "13 June 2025 23:27:52",
                           "Jun 13, 2025 23:27:52",
                           "13-Jun-25 23:27:52",
                           "Fri Jun 13 23:27:52 2025",
                           "Fri Jun 13 11:27:52 PM CEST 2025",
                           "Fr 13. Jun 23:27:52 CEST 2025",
                           "June 13th, 2025 at 11:27:52 pm",
                           "2025年6月13日 23:27:52",
                           "2025-06-14T04:57:52+05:30",
                           "Sat Jun 14 04:57:52 2025 +0530",
                           "20250613 23:27:52",
                           "2025-06-13_23-27-52",
                           "20250613_232752",
                           "1749857272",
                           "1749857272000",
                           "1749857272000000000"}) {
    const std::optional<Timestamp> read = TimestampReader().read(text);
    ASSERT_TRUE(read) << text;
    EXPECT_EQ(read->time, kJune13Evening) << text;
  }
}

TEST(Timestamp, SaysWhatItCountsFrom) {
  EXPECT_EQ(TimestampReader().read("2025-06-13T23:27:52Z")->clock, Clock::utc);
  EXPECT_EQ(TimestampReader().read("2025/06/13 23:27:52.195")->clock, Clock::local);
  EXPECT_EQ(TimestampReader().read("Jun 13 23:27:52 node7 kernel:")->clock, Clock::no_year);
  EXPECT_EQ(TimestampReader().read("23:27:52")->clock, Clock::time_of_day);
  EXPECT_EQ(TimestampReader().read("15.5")->clock, Clock::elapsed);
}

TEST(Timestamp, RunsOnOverMidnightAndOverTheHour) {
  EXPECT_EQ(step("23:59:59", "00:00:01"), 2 * kSecond);
  EXPECT_EQ(step("59:59.5", "00:00.5"), kSecond);
  EXPECT_EQ(step("6/13/2025 11:59:59 PM", "6/14/2025 12:00:01 AM"), 2 * kSecond);
}

TEST(Timestamp, WhatFollowsTheSecondsCountsWithinAMinuteToo) {
  EXPECT_EQ(step("2025-10-26T02:30:00+02:00", "2025-10-26T02:30:01.5+02:00"), 1500 * kMillisecond);
  EXPECT_EQ(step("2025-10-26T02:30:00+02:00", "2025-10-26T02:30:00+01:00"), kDay / 24);
  EXPECT_EQ(step("6/13/2025 11:59:59 AM", "6/13/2025 11:59:59 PM"), kDay / 2);
  EXPECT_EQ(step("Jun 13 10:00:00 node7 kernel:", "Jun 13 10:00:00 pm01 kernel:"), 0);
  EXPECT_EQ(step("2025-06-13 10:00:00", "2025-06-13 10:00:00 - started"), 0);
}

TEST(Timestamp, TheNextDaySettlesTheOrderOfDayAndMonth) {
  EXPECT_EQ(step("03/04/2025 10:00", "04/04/2025 10:00"), kDay);
  EXPECT_EQ(step("03/04/2025 10:00", "03/05/2025 10:00"), kDay);
  EXPECT_EQ(step("12/04/2025 10:00", "13/04/2025 10:00"), kDay);
}

TEST(Timestamp, NamesADateThatCouldBeEither) {
  TimestampReader reader;
  reader.read("03/04/2025 10:00");
  EXPECT_THAT(reader.doubt(), testing::HasSubstr("03/04/2025 is ambiguous"));
}

TEST(Timestamp, RefusesWhatIsNoTime) {
  for (const char* text : {"", "Total", "2025/02/30 10:00", "2025/06/13 25:00:00", "2025/06/13 10:60:00",
                           "2025/06/13 10:00:61", "9999/01/01 00:00", "-5", "1e300"}) {
    EXPECT_FALSE(TimestampReader().read(text)) << text;
  }
}

}  // namespace
}  // namespace gpuwhy
