#include "present/html/page_kernels.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/json/kernel_fields.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kAllNames = 600'000;  // characters
constexpr std::size_t kLongestName = 4000;
constexpr std::size_t kLongestField = 160;

// Unknown fields are left out, and numbers keep no more digits than the page could show.
struct WriteField {
  JsonWriter& json;
  std::string_view name;

  void operator()(std::nullopt_t) const {}
  void operator()(std::int64_t number) const { json.field(name, number); }
  void operator()(double number) const { json.field(name, parse_number(fmt::format("{:.5g}", number))); }
  void operator()(std::string_view text) const { json.field(name, shorten(printable(text), kLongestField)); }
};

}  // namespace

void PageKernels::write_rows(JsonWriter& json, const GpuReport& gpu, std::size_t most_rows) {
  const std::size_t shown = std::min(gpu.kernels.size(), most_rows);
  json.objects("kernels", std::span(gpu.kernels).first(shown), [&](JsonWriter& json, const KernelRow& row) {
    json.field("name", numbers_.emplace(row.name, numbers_.size()).first->second);
    for (const Field& field : kernel_fields(row)) {
      if (field.name != "name") std::visit(WriteField{json, field.name}, field.value);
    }
    json.field("ledger", std::vector(row.ledger.ns.begin(), row.ledger.ns.end()));
  });
  json.field("omitted_kernels", gpu.kernels.size() - shown);
  double total = 0;
  for (const KernelRow& row : gpu.kernels) total += row.time_ns.value_or(0);
  json.field("kernel_ns", total);
}

void PageKernels::write_names(JsonWriter& json) const {
  const std::size_t longest = std::min(kAllNames / (numbers_.size() + 1), kLongestName);
  std::vector<std::string> names(numbers_.size());
  for (const auto& [name, number] : numbers_) names[number] = shorten(printable(name), longest);
  json.field("names", names);
}

std::optional<std::size_t> PageKernels::number_of(std::string_view name) const {
  const auto found = numbers_.find(name);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gpuwhy
