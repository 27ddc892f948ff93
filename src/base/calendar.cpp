#include "base/calendar.hpp"

// Reads names as English whatever the locale, and alike in every version of the library.
#define ONLY_C_LOCALE 1
#include <date/date.h>

#include <cctype>
#include <chrono>
#include <sstream>
#include <string>

namespace gpuwhy {

std::optional<std::int64_t> days_since_epoch(CalendarDate date) {
  if (date.year < 1970 || date.year > 2199 || date.month < 1 || date.month > 12 || date.day < 1 || date.day > 31) {
    return std::nullopt;
  }
  const std::chrono::year_month_day civil = std::chrono::year(date.year) / date.month / date.day;
  return civil.ok() ? std::optional(std::chrono::sys_days(civil).time_since_epoch().count()) : std::nullopt;
}

CalendarDate date_at(std::int64_t nanoseconds_since_epoch) {
  const std::chrono::year_month_day civil{std::chrono::sys_days(std::chrono::days(nanoseconds_since_epoch / kDay))};
  return {static_cast<int>(civil.year()), static_cast<int>(static_cast<unsigned>(civil.month())),
          static_cast<int>(static_cast<unsigned>(civil.day()))};
}

std::optional<WrittenTime> take_time(std::string_view& text, std::initializer_list<const char*> layouts) {
  std::istringstream stream{std::string(text)};
  for (const char* layout : layouts) {
    stream.clear();
    stream.seekg(0);
    date::fields<std::chrono::seconds> fields;
    if (!date::from_stream(stream, layout, fields) || !fields.tod.in_conventional_range()) continue;
    const auto length = static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    if (length < text.size() && std::isalnum(static_cast<unsigned char>(text[length])) != 0) continue;
    text.remove_prefix(length);
    const date::year_month_day day = fields.ymd;
    return WrittenTime{{day.year().ok() ? int{day.year()} : 0, static_cast<int>(unsigned{day.month()}),
                        static_cast<int>(unsigned{day.day()})},
                       std::chrono::nanoseconds(fields.tod.to_duration()).count()};
  }
  return std::nullopt;
}

// The library's own %z overflows on a minus sign that no digits follow.
std::optional<std::int64_t> take_utc_offset(std::string_view& text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  const std::optional<WrittenTime> size = take_time(text, {"+%H:%M", "+%H%M", "+%H", "-%H:%M", "-%H%M", "-%H"});
  return size ? std::optional(sign * size->time_of_day) : std::nullopt;
}

}  // namespace gpuwhy
