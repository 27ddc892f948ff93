#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "model/warning.hpp"

namespace gpuwhy::sense {

inline constexpr double kMostBytes = 0x1p44;  // in one GPU's memory, or in one copy

// Takes impossible values out, and counts them by what they measure. That name must outlive the screen.
class Screen {
 public:
  void count(std::string_view what, std::int64_t values = 1) {
    if (values != 0) counts_[what] += values;
  }

  // Leaves the value unknown unless it lies from `least` to `most`, which NaN does not.
  template <typename Number>
  void keep_within(std::optional<Number>& value, double least, double most, std::string_view what) {
    if (!value || (static_cast<double>(*value) >= least && static_cast<double>(*value) <= most)) return;
    value.reset();
    count(what);
  }

  // For an amount that is 0 where it is unknown.
  template <typename Number>
  void keep_up_to(Number& value, double most, std::string_view what) {
    if (value >= Number{} && static_cast<double>(value) <= most) return;
    value = 0;
    count(what);
  }

  void warn(Warnings& warnings) const;

 private:
  std::map<std::string_view, std::int64_t> counts_;
};

}  // namespace gpuwhy::sense
