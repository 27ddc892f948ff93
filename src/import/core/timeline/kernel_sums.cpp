#include "import/core/timeline/kernel_sums.hpp"

#include <utility>

#include "import/core/text/cells.hpp"

namespace gpuwhy {

KernelSums::KernelSums(Vendor vendor) {
  recording_.kind = SourceKind::kernel_table;
  recording_.gpus.emplace_back().device.vendor = vendor;
}

bool KernelSums::add(std::string_view name, std::optional<std::int64_t> calls, std::optional<Nanoseconds> time,
                     const Geometry& geometry) {
  constexpr std::int64_t kMaxCalls = std::int64_t{1} << 40;
  if (name.empty() || calls <= 0 || calls > kMaxCalls || time < 0 || time > kMaxDuration) return false;
  if (equal_ignoring_case(name, "total")) return false;  // as a spreadsheet adds below
  const bool sized = geometry.blocks() > 0 && geometry.threads() > 0;
  recording_.gpus.front().kernel_totals.push_back({.name = recording_.names.intern(name),
                                                   .geometry = sized ? geometries_.intern(geometry) : kNone,
                                                   .calls = *calls,
                                                   .time_ns = time});
  return true;
}

Recording KernelSums::finish(Warnings warnings, std::string learn_more) {
  recording_.warnings = std::move(warnings);
  recording_.learn_more = std::move(learn_more);
  return std::move(recording_);
}

}  // namespace gpuwhy
