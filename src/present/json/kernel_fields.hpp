// The columns of the kernel table, as the CSV file and the page name them.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "analysis/report.hpp"

namespace gpuwhy {

struct KernelField {
  std::string_view name;
  std::variant<std::monostate, std::int64_t, double, std::string_view> value;  // the first is unknown
};

// Empty if unknown.
std::string_view name_of(std::optional<Bound> bound);

// The same fields for every row, without its full name and its ledger. Text points into `row`.
std::vector<KernelField> kernel_fields(const KernelRow& row);

}  // namespace gpuwhy
