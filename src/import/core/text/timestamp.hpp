// Times as programs, shells and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/core/text/number.hpp"
#include "model/telemetry.hpp"

namespace gpuwhy {

struct Timestamp {
  Nanoseconds time = 0;
  Clock clock = Clock::utc;
  Nanoseconds utc_offset = 0;
};

// Reads the times of one log, in order: earlier ones tell when midnight has passed and whether 03/04 is in March.
class TimestampReader {
 public:
  // A date and time, a time of day, or a number since the epoch (in s, ms, us or ns).
  std::optional<Timestamp> read(std::string_view text, DecimalMark mark = DecimalMark::point);
  // What had to be assumed; empty if nothing.
  const std::string& doubt() const { return doubt_; }

 private:
  struct Date {
    std::optional<int> year;
    int month = 0;
    int day = 0;
  };

  std::optional<Timestamp> read_whole(std::string_view text, DecimalMark mark);
  std::optional<Timestamp> read_number(std::string_view text, DecimalMark mark);
  std::optional<Timestamp> read_without_colons(std::string_view text);
  bool set_date(std::string_view text, std::optional<int> year_after);
  Date order_day_and_month(std::string_view text, Date month_first);
  Nanoseconds unwrap(Nanoseconds time, Nanoseconds period);

  std::string minute_text_;  // the latest time up to its seconds
  Nanoseconds minute_ = 0;
  std::string date_text_;
  std::optional<int> year_after_;
  std::optional<std::int64_t> day_;  // since the epoch
  bool has_year_ = true;

  std::optional<bool> day_first_;
  std::optional<Date> doubtful_date_;  // the latest that could be either, read month first
  std::int64_t shift_days_ = 0;        // keeps time continuous if that reading proves wrong
  std::optional<bool> spreadsheet_days_;
  std::optional<Nanoseconds> unwrapped_;
  std::string doubt_;
};

// Where the first month name ("Feb", "february") starts, or npos.
std::size_t find_month(std::string_view text);

}  // namespace gpuwhy
