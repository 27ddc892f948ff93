// Times as programs, shells and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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
  using Day = std::optional<std::int64_t>;  // since the epoch

  std::optional<Timestamp> read_number(std::string_view text, DecimalMark mark);
  std::optional<Timestamp> read_minute(std::string_view date, std::string_view clock);
  std::optional<Timestamp> read_date(std::string_view text, int year_after);
  Day settle_order(std::string_view text, Day month_first, Day day_first);
  Timestamp after_minute(Nanoseconds seconds);

  // The latest time without its seconds, and the text on either side of them.
  std::optional<Timestamp> minute_;
  std::string before_seconds_;
  std::string after_seconds_;

  std::optional<bool> is_day_first_;
  std::optional<std::pair<std::int64_t, std::int64_t>> doubtful_;  // a date read month first and day first
  std::int64_t shift_days_ = 0;                                    // keeps time continuous if month first proves wrong
  std::optional<bool> spreadsheet_days_;
  std::optional<Nanoseconds> unwrapped_;
  std::string doubt_;
};

}  // namespace gpuwhy
