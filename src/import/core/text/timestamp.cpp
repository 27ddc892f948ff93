#include "import/core/text/timestamp.hpp"

#include <algorithm>
#include <cmath>

#include "base/calendar.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuwhy {
namespace {

constexpr Nanoseconds kHour = 3600 * kSecond;
constexpr std::int64_t kSpreadsheetEpochDays = 25569;
constexpr std::size_t kLongestText = 80;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string_view leading(std::string_view text, bool (*fits)(char)) {
  return text.substr(0, static_cast<std::size_t>(std::ranges::find_if_not(text, fits) - text.begin()));
}

// "Friday, 13th June 2025" as "Fri/13/Jun/2025", so that one layout serves every punctuation.
std::string with_slashes(std::string_view text) {
  std::string parts;
  while (!text.empty()) {
    const std::string_view number = leading(text, is_digit);
    const std::string_view word = leading(text, is_letter);
    if (!number.empty() || word.size() >= 3) parts.append(parts.empty() ? "" : "/").append(number).append(word, 0, 3);
    text.remove_prefix(std::max<std::size_t>(number.size() + word.size(), 1));
  }
  return parts;
}

// Moves ":52.195" or ":52,195" out of the text. Anything else stays, and counts as 0.
inline Nanoseconds take_seconds(std::string_view& text) {
  if (text.size() < 2 || text[0] != ':' || !is_digit(text[1])) return 0;
  std::size_t at = 2;
  Nanoseconds time = (text[1] - '0') * kSecond;
  if (at < text.size() && is_digit(text[at])) time = time * 10 + (text[at++] - '0') * kSecond;
  if (at + 1 < text.size() && (text[at] == '.' || text[at] == ',') && is_digit(text[at + 1])) {
    for (Nanoseconds place = kSecond / 10; ++at < text.size() && is_digit(text[at]); place /= 10) {
      time += place * (text[at] - '0');
    }
  }
  text.remove_prefix(at);
  return time;
}

struct Suffixes {
  std::optional<Nanoseconds> utc_offset;
  int year = 0;  // ctime puts it last
};

// What follows a time of day, up to the first word that is neither a zone nor a year.
Suffixes read_suffixes(std::string_view text) {
  Suffixes found;
  while (!(text = trim(text)).empty()) {
    const std::string_view word = leading(text, is_letter);
    if (const std::optional<Nanoseconds> offset = take_utc_offset(text)) {
      found.utc_offset = offset;
    } else if (leading(text, is_digit).size() == 4) {
      const std::optional<WrittenTime> year = take_time(text, {"%Y"});
      if (!year) break;
      found.year = year->date.year;
    } else if (word == "Z" || word == "UTC" || word == "GMT") {
      found.utc_offset = 0;
    } else if (word.size() > 4 || !word.ends_with('T')) {  // other zones' names (PDT, CEST) are not unique
      break;
    }
    text.remove_prefix(word.size());
  }
  return found;
}

// The date at the start of the text, if only words follow it. A year of two digits is in this century.
std::optional<CalendarDate> whole_date(std::string_view text, std::initializer_list<const char*> layouts) {
  std::optional<WrittenTime> time = take_time(text, layouts);
  if (!time || std::ranges::any_of(text, is_digit)) return std::nullopt;
  if (time->date.year > 0 && time->date.year < 100) time->date.year += 2000;
  return time->date;
}

// As in file names: 2025-06-13_00-27-52, 20250613_002752.
std::optional<Timestamp> read_without_colons(std::string_view text) {
  const std::string parts = with_slashes(text);
  std::string_view rest = parts;
  const std::optional<WrittenTime> time = take_time(rest, {"%Y/%m/%d/%H/%M/%S", "%Y%m%d/%H%M%S"});
  const std::optional<std::int64_t> day = time && rest.empty() ? days_since_epoch(time->date) : std::nullopt;
  return day ? std::optional(Timestamp{*day * kDay + time->time_of_day, Clock::local}) : std::nullopt;
}

}  // namespace

std::optional<Timestamp> TimestampReader::read(std::string_view text, DecimalMark mark) {
  // Most times of a log differ from the one before only in their seconds, and need no layout.
  if (minute_ && text.starts_with(before_seconds_)) {
    std::string_view rest = text.substr(before_seconds_.size());
    const Nanoseconds seconds = take_seconds(rest);
    if (rest == after_seconds_ && seconds < 60 * kSecond) return after_minute(seconds);
  }
  if (text.size() > kLongestText) return std::nullopt;
  const std::size_t colon = text.find(':');
  if (colon == kNowhere) {
    const std::optional<Timestamp> number = read_number(text, mark);
    return number ? number : read_without_colons(text);
  }
  std::size_t start = colon;
  while (start > 0 && colon - start < 2 && is_digit(text[start - 1])) --start;
  std::size_t end = colon + 1 + leading(text.substr(colon + 1), is_digit).size();
  // "27:52.2" is how a spreadsheet shows a time that has milliseconds.
  const bool lacks_hour = end < text.size() && (text[end] == '.' || text[end] == ',');
  if (lacks_hour) end = colon;
  std::string_view rest = text.substr(end);
  const Nanoseconds seconds = take_seconds(rest);
  if (seconds >= 61 * kSecond) return std::nullopt;  // 60 is a leap second
  before_seconds_ = text.substr(0, end);
  after_seconds_ = rest;
  minute_ =
      read_minute(text.substr(0, start), before_seconds_.substr(start) + (lacks_hour ? "" : " " + after_seconds_));
  return minute_ ? std::optional(after_minute(seconds)) : std::nullopt;
}

std::optional<Timestamp> TimestampReader::read_number(std::string_view text, DecimalMark mark) {
  const std::optional<Quantity> number = parse_quantity(text, mark);
  if (!number || !number->unit.empty() || number->value < 0 || number->value > 4e18) return std::nullopt;
  double seconds = number->value;
  if (!spreadsheet_days_) {
    // The years 2009 to 2064, with the time of day as a fraction.
    spreadsheet_days_ = seconds > 40'000 && seconds < 60'000 && seconds != std::floor(seconds);
    if (*spreadsheet_days_) {
      doubt_ = fmt::format(
          "the time {} was read as a spreadsheet's count of days; if it is seconds, name its column "
          "\"elapsed\"",
          text);
    }
  }
  if (*spreadsheet_days_) {
    if (seconds > 100'000) return std::nullopt;
    constexpr std::int64_t kMillisecondsADay = kDay / kMillisecond;
    return Timestamp{std::llround((seconds - kSpreadsheetEpochDays) * kMillisecondsADay) * kMillisecond, Clock::local};
  }
  while (seconds > 4e9) seconds /= 1000;
  return Timestamp{std::llround(seconds * 1e6) * kMicrosecond, seconds > 1e9 ? Clock::utc : Clock::elapsed};
}

std::optional<Timestamp> TimestampReader::read_minute(std::string_view date, std::string_view clock) {
  const bool lacks_hour = !contains(clock, ":");
  const auto time = lacks_hour ? take_time(clock, {"%M"}) : take_time(clock, {"%I:%M %p", "%H:%M"});
  if (!time) return std::nullopt;
  if (lacks_hour || date.empty()) return Timestamp{time->time_of_day, lacks_hour ? Clock::elapsed : Clock::time_of_day};
  const Suffixes suffixes = read_suffixes(clock);
  std::optional<Timestamp> stamp = read_date(date, suffixes.year);
  if (!stamp) return std::nullopt;
  stamp->time += time->time_of_day;
  if (stamp->clock == Clock::no_year || !suffixes.utc_offset) return stamp;
  return Timestamp{stamp->time - *suffixes.utc_offset, Clock::utc, *suffixes.utc_offset};
}

// The start of that day.
std::optional<Timestamp> TimestampReader::read_date(std::string_view text, int year_after) {
  const std::string all = with_slashes(text);
  // Words may stand before a date, such as a weekday in any language.
  for (std::string_view parts = all;; parts.remove_prefix(std::min<std::size_t>(parts.size(), 4))) {
    // %C%y is a year that needs its century, which %Y does not.
    if (auto date =
            whole_date(parts, {"%C%y/%m/%d", "%C%y/%b/%d", "%Y%m%d", "%b/%d/%Y", "%d/%b/%Y", "%b/%d", "%d/%b"})) {
      const int year = date->year != 0 ? date->year : year_after;
      const Day day = days_since_epoch({year != 0 ? year : kUnstatedYear, date->month, date->day});
      return day ? std::optional(Timestamp{*day * kDay, year != 0 ? Clock::local : Clock::no_year}) : std::nullopt;
    }
    if (!parts.empty() && is_letter(parts[0])) continue;
    const auto by = [&](const char* layout) {
      return days_since_epoch(whole_date(parts, {layout}).value_or(CalendarDate{}));
    };
    const Day day = settle_order(text, by("%m/%d/%Y"), by("%d/%m/%Y"));
    return day ? std::optional(Timestamp{(*day + shift_days_) * kDay, Clock::local}) : std::nullopt;
  }
}

// Where the numbers allow both orders, the next date settles it: the order that puts the two closer together wins.
TimestampReader::Day TimestampReader::settle_order(std::string_view text, Day month_first, Day day_first) {
  if (!is_day_first_ && (month_first || day_first)) {
    if (!month_first || !day_first || contains(text, ".")) {
      is_day_first_ = day_first.has_value();
    } else if (!doubtful_) {
      doubtful_ = {*month_first, *day_first};
      if (month_first != day_first) {
        doubt_ = fmt::format(
            "the date {} is ambiguous and was read month first, which matters only for matching other logs; write "
            "dates year first",
            trim(text));
      }
    } else if (month_first != doubtful_->first) {
      is_day_first_ = std::abs(*day_first - doubtful_->second) < std::abs(*month_first - doubtful_->first);
    }
    if (is_day_first_ == true && doubtful_) shift_days_ = doubtful_->first - doubtful_->second;
    if (is_day_first_ == false) doubt_.clear();
  }
  return is_day_first_ == true ? day_first : month_first;
}

// A clock without the date or the hour goes round, so it means the time nearest to the one before.
inline Timestamp TimestampReader::after_minute(Nanoseconds seconds) {
  Timestamp stamp{minute_->time + seconds, minute_->clock, minute_->utc_offset};
  if (stamp.clock != Clock::time_of_day && stamp.clock != Clock::elapsed) return stamp;
  const Nanoseconds period = stamp.clock == Clock::elapsed ? kHour : kDay;
  if (unwrapped_ && std::abs(*unwrapped_) < kDay * 36500) {
    stamp.time += std::llround(static_cast<double>(*unwrapped_ - stamp.time) / static_cast<double>(period)) * period;
  }
  unwrapped_ = stamp.time;
  return stamp;
}

}  // namespace gpuwhy
