#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace gpuwhy {

inline constexpr std::int64_t kDay = 86'400'000'000'000;  // in nanoseconds
// Stands in where a log leaves the year out. It is a leap year, so every date exists.
inline constexpr int kUnstatedYear = 2000;

struct CalendarDate {
  int year = 0;
  int month = 0;
  int day = 0;
};

// Nothing for a date that does not exist, or outside the years 1970 to 2199.
std::optional<std::int64_t> days_since_epoch(CalendarDate date);
CalendarDate date_at(std::int64_t nanoseconds_since_epoch);

// What a text says of a time. Whatever its layout lacks is 0.
struct WrittenTime {
  CalendarDate date;
  std::int64_t time_of_day = 0;  // in nanoseconds
};

// Moves a time out of the start of the text, by the first layout that fits up to the end of a word. Layouts are those
// of std::chrono::parse, such as "%Y-%m-%d", with English names in any letter case.
std::optional<WrittenTime> take_time(std::string_view& text, std::initializer_list<const char*> layouts);
// The same for "+02:00", "-0330" or "+2", in nanoseconds.
std::optional<std::int64_t> take_utc_offset(std::string_view& text);

}  // namespace gpuwhy
