// The fields of a kernel, as the JSON, the CSV file and the page all name them.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/report.hpp"

namespace gpuwhy {

struct Field {
  std::string_view name;
  std::variant<std::nullopt_t, std::int64_t, double, std::string_view> value = std::nullopt;
};

inline Field text_field(std::string_view name, std::string_view value) {
  return value.empty() ? Field{name} : Field{name, value};
}

template <typename Number>
Field number_field(std::string_view name, std::optional<Number> value) {
  return value && std::isfinite(*value) ? Field{name, *value} : Field{name};
}

// The same fields for every row, all but its ledger. Text points into `row`. Add a field only at the end, since
// scripts find a CSV file's columns by their positions.
std::vector<Field> kernel_fields(const KernelRow& row);

}  // namespace gpuwhy
