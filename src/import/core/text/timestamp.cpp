#include "import/core/text/timestamp.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/calendar.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "import/core/text/cells.hpp"

namespace gpuwhy {
namespace {

constexpr std::string_view kMonths[] = {"january", "february", "march",     "april",   "may",      "june",
                                        "july",    "august",   "september", "october", "november", "december"};
constexpr Nanoseconds kMinute = 60 * kSecond;
constexpr Nanoseconds kHour = 60 * kMinute;
constexpr std::int64_t kSpreadsheetEpochDays = 25569;
constexpr std::size_t kLongestText = 80;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string_view leading(std::string_view text, bool (*fits)(char)) {
  return text.substr(0, static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), fits) - text.begin()));
}

int month_named(std::string_view word) {
  for (int month = 1; month <= 12 && word.size() >= 3; ++month) {
    if (equal_ignoring_case(word, kMonths[month - 1].substr(0, word.size()))) return month;
  }
  return 0;
}

// Moves up to `most` digits out of the text.
std::optional<int> take_number(std::string_view& text, std::size_t most) {
  int value = 0;
  std::size_t length = 0;
  for (; length < most && length < text.size() && is_digit(text[length]); ++length) {
    value = value * 10 + (text[length] - '0');
  }
  text.remove_prefix(length);
  return length != 0 ? std::optional(value) : std::nullopt;
}

bool take_before_digit(std::string_view& text, char symbol) {
  const bool found = text.size() > 1 && text[0] == symbol && is_digit(text[1]);
  if (found) text.remove_prefix(1);
  return found;
}

std::vector<int> numbers_in(std::string_view text) {
  std::vector<int> numbers;
  while (!text.empty()) {
    const std::optional<int> number = take_number(text, 8);
    number ? numbers.push_back(*number) : text.remove_prefix(1);
  }
  return numbers;
}

Nanoseconds take_fraction(std::string_view& text) {
  if (!take_before_digit(text, '.') && !take_before_digit(text, ',')) return 0;
  Nanoseconds fraction = 0;
  for (Nanoseconds place = kSecond / 10; !text.empty() && is_digit(text[0]); place /= 10, text.remove_prefix(1)) {
    fraction += place * (text[0] - '0');
  }
  return fraction;
}

struct TimeOfDay {
  Nanoseconds time = 0;
  bool lacks_hour = false;  // "27:52.2", which is how a spreadsheet shows a time that has milliseconds
  std::optional<Nanoseconds> utc_offset;
  std::optional<int> year;  // ctime puts it last
};

// AM or PM, the zone and the year, up to the first word that is none of them.
void read_suffixes(std::string_view text, TimeOfDay& clock) {
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const std::string_view word = leading(text, is_letter);
    const bool negative = text[0] == '-';
    if (take_before_digit(text, '+') || take_before_digit(text, '-')) {
      const Nanoseconds hours = *take_number(text, 2) * kHour;
      take_before_digit(text, ':');
      clock.utc_offset = (hours + take_number(text, 2).value_or(0) * kMinute) * (negative ? -1 : 1);
    } else if (leading(text, is_digit).size() == 4) {
      clock.year = take_number(text, 4);
    } else if (equal_ignoring_case(word, "am") || equal_ignoring_case(word, "pm")) {
      clock.time = clock.time % (12 * kHour) + (equal_ignoring_case(word, "pm") ? 12 * kHour : 0);
    } else if (word == "Z" || word == "UTC" || word == "GMT") {
      clock.utc_offset = 0;
    } else if (word.size() > 4 || !word.ends_with('T')) {  // other zones' names (PDT, CEST) are not unique
      return;
    }
    text.remove_prefix(word.size());
  }
}

bool read_time_of_day(std::string_view text, TimeOfDay& clock) {
  const std::optional<int> first = take_number(text, 2);
  if (!first || !take_before_digit(text, ':')) return false;
  const int second = *take_number(text, 2);
  const std::optional<int> third = take_before_digit(text, ':') ? take_number(text, 2) : std::nullopt;
  clock.lacks_hour = !third && (text.starts_with('.') || text.starts_with(','));
  if (*first > (clock.lacks_hour ? 59 : 24) || second > 59 || third > 60) return false;
  clock.time = clock.lacks_hour ? *first * kMinute + second * kSecond
                                : *first * kHour + second * kMinute + third.value_or(0) * kSecond;
  clock.time += take_fraction(text);
  if (!text.empty()) read_suffixes(text, clock);
  return true;
}

// "52.195", with nothing after it.
inline std::optional<Nanoseconds> read_seconds(std::string_view text) {
  const int whole = take_number(text, 2).value_or(60);
  const Nanoseconds time = whole * kSecond + take_fraction(text);
  return whole < 60 && text.empty() ? std::optional(time) : std::nullopt;
}

int full_year(int year) { return year < 100 ? year + 2000 : year; }

}  // namespace

std::size_t find_month(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view word = leading(text.substr(at), is_letter);
    if (month_named(word) != 0) return at;
    at += word.size() + 1;
  }
  return std::string_view::npos;
}

// Most times of a log differ from the one before only in their seconds.
std::optional<Timestamp> TimestampReader::read(std::string_view text, DecimalMark mark) {
  if (!minute_text_.empty() && text.starts_with(minute_text_)) {
    const std::optional<Nanoseconds> seconds = read_seconds(text.substr(minute_text_.size()));
    if (seconds) return Timestamp{minute_ + *seconds, Clock::local};
  }
  const std::optional<Timestamp> stamp = read_whole(text, mark);
  const std::size_t last = text.rfind(':');
  const bool has_seconds = stamp && stamp->clock == Clock::local && last != text.find(':');
  const std::optional<Nanoseconds> seconds = has_seconds ? read_seconds(text.substr(last + 1)) : std::nullopt;
  minute_text_ = seconds ? text.substr(0, last + 1) : "";
  if (seconds) minute_ = stamp->time - *seconds;
  return stamp;
}

std::optional<Timestamp> TimestampReader::read_whole(std::string_view text, DecimalMark mark) {
  if (text.size() > kLongestText) return std::nullopt;
  std::size_t start = text.find(':');
  if (start == std::string_view::npos) {
    const std::optional<Timestamp> number = read_number(text, mark);
    return number ? number : read_without_colons(text);
  }
  for (int digits = 0; digits < 2 && start > 0 && is_digit(text[start - 1]); ++digits) --start;
  TimeOfDay clock;
  if (!read_time_of_day(text.substr(start), clock)) return std::nullopt;
  if (clock.lacks_hour) return Timestamp{unwrap(clock.time, kHour), Clock::elapsed};
  if (start == 0) return Timestamp{unwrap(clock.time, kDay), Clock::time_of_day};
  if (!set_date(text.substr(0, start), clock.year)) return std::nullopt;
  const Nanoseconds wall = *day_ * kDay + clock.time;
  if (!has_year_) return Timestamp{wall, Clock::no_year};
  if (!clock.utc_offset) return Timestamp{wall, Clock::local};
  return Timestamp{wall - *clock.utc_offset, Clock::utc, *clock.utc_offset};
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

// As in file names: 2025-06-13_00-27-52, 20250613_002752.
std::optional<Timestamp> TimestampReader::read_without_colons(std::string_view text) {
  const std::vector<int> n = numbers_in(text);
  if (n.size() == 6 && n[0] > 1000) return read(fmt::format("{}-{}-{} {}:{}:{}", n[0], n[1], n[2], n[3], n[4], n[5]));
  if (n.size() != 2 || text.size() != 15) return std::nullopt;
  return read(fmt::format("{} {}:{}:{}", n[0], n[1] / 10000, n[1] / 100 % 100, n[1] % 100));
}

bool TimestampReader::set_date(std::string_view text, std::optional<int> year_after) {
  if (text == date_text_ && year_after == year_after_) return day_.has_value();
  const std::vector<int> n = numbers_in(text);
  const std::size_t name_at = find_month(text);
  Date date;
  if (name_at != std::string_view::npos && (n.size() == 1 || n.size() == 2)) {
    date = {year_after, month_named(leading(text.substr(name_at), is_letter)), n[0]};
    if (n.size() == 2) date = n[0] > 31 ? Date{n[0], date.month, n[1]} : Date{full_year(n[1]), date.month, n[0]};
  } else if (n.size() == 1) {
    date = {n[0] / 10000, n[0] / 100 % 100, n[0] % 100};
  } else if (n.size() == 3) {
    date = n[0] > 31 ? Date{n[0], n[1], n[2]} : order_day_and_month(text, {full_year(n[2]), n[0], n[1]});
  }
  date_text_ = text;
  year_after_ = year_after;
  has_year_ = date.year.has_value();
  day_ = days_since_epoch({date.year.value_or(kUnstatedYear), date.month, date.day});
  if (day_) *day_ += shift_days_;
  return day_.has_value();
}

// Where the numbers allow both orders, the next date settles it: the order that puts the two closer together wins.
TimestampReader::Date TimestampReader::order_day_and_month(std::string_view text, Date month_first) {
  const auto swapped = [](Date date) { return Date{date.year, date.day, date.month}; };
  const auto days = [](Date date) { return days_since_epoch({*date.year, date.month, date.day}).value_or(0); };
  if (!day_first_) {
    if (month_first.month > 12 || month_first.day > 12 || contains(text, ".")) {
      day_first_ = month_first.day <= 12;
    } else if (doubtful_date_) {
      day_first_ = std::abs(days(swapped(month_first)) - days(swapped(*doubtful_date_))) <
                   std::abs(days(month_first) - days(*doubtful_date_));
    } else {
      doubtful_date_ = month_first;
      if (month_first.month != month_first.day) {
        doubt_ = fmt::format(
            "the date {} is ambiguous and was read month first, which matters only for matching other "
            "logs; write dates year first",
            trim(text));
      }
    }
    if (day_first_ == true && doubtful_date_) shift_days_ = days(*doubtful_date_) - days(swapped(*doubtful_date_));
    if (day_first_ == false) doubt_.clear();
    if (std::abs(shift_days_) > 366) shift_days_ = 0;
  }
  return day_first_ == true ? swapped(month_first) : month_first;
}

// The time nearest to the one before that a clock of this period would show so.
Nanoseconds TimestampReader::unwrap(Nanoseconds time, Nanoseconds period) {
  if (unwrapped_ && std::abs(*unwrapped_) < kDay * 36500) {
    time += std::llround(static_cast<double>(*unwrapped_ - time) / static_cast<double>(period)) * period;
  }
  unwrapped_ = time;
  return time;
}

}  // namespace gpuwhy
