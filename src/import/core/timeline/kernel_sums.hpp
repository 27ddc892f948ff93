// A profiler's summary: the calls and total time of each kernel, on a GPU that it does not name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/core/timeline/tables.hpp"
#include "model/recording.hpp"
#include "model/warning.hpp"

namespace gpuwhy {

class KernelSums {
 public:
  explicit KernelSums(Vendor vendor);
  KernelSums(const KernelSums&) = delete;
  KernelSums& operator=(const KernelSums&) = delete;

  // False if the row is not a kernel's sums. A geometry with no blocks is unknown.
  bool add(std::string_view name, std::optional<std::int64_t> calls, std::optional<Nanoseconds> time,
           const Geometry& geometry = {.grid = {}});

  bool empty() const { return recording_.gpus.front().kernel_totals.empty(); }
  Recording finish(Warnings warnings, std::string learn_more);

 private:
  Recording recording_;
  GeometryTable geometries_{recording_};
};

}  // namespace gpuwhy
