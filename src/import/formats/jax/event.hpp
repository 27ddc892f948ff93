// What gpuwhy takes from one event of JAX's profiler, in either of its forms. Views point into the reader's text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "import/core/timeline/builder.hpp"

namespace gpuwhy::jax {

// A named value. JSON has numbers as text too.
struct Stat {
  std::string_view name;
  std::string_view text;
  std::optional<std::int64_t> number;

  std::optional<std::int64_t> integer() const;
};

struct Event {
  std::string_view name;
  RowTimes times;
  std::optional<std::int64_t> correlation;
  std::optional<std::int64_t> program;
  std::int64_t scope_range = 0;  // one for each execution of an instruction; 0 if not recorded
  std::string_view module;
  std::string_view instruction;
  std::string_view op_name;
  std::string_view details;  // "regs:32 grid:1,1,1 ..." or "kind_src:pinned size:8 ..."
  bool in_graph = false;
  bool is_step = false;
  bool is_other = false;  // on a stream, but no work: an allocation, or the span of a graph

  void take(const Stat& stat);
};

// The event of a stream as a kernel, a copy or a memset, without its times and stream.
GpuEvent work_of(const Event& event, TimelineBuilder& builder);

}  // namespace gpuwhy::jax
