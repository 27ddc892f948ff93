#include "import/formats/jax/event.hpp"

#include "base/text.hpp"
#include "import/core/text/number.hpp"
#include "import/core/timeline/transfers.hpp"
#include "import/formats/rocprof/names.hpp"

namespace gpuwhy::jax {
namespace {

// What follows "key:" in a list of details.
std::string_view detail(std::string_view details, std::string_view key) {
  for (std::size_t at = details.find(key); at != kNowhere; at = details.find(key, at + 1)) {
    if (at == 0 || details[at - 1] == ' ' || details[at - 1] == '\n') return details.substr(at + key.size());
  }
  return {};
}

std::optional<std::int64_t> amount(std::string_view details, std::string_view key) {
  std::string_view text = detail(details, key);
  return take_integer<std::int64_t>(text);
}

std::array<std::uint32_t, 3> extent_of(std::string_view text) {
  std::array<std::uint32_t, 3> sizes{};
  for (std::uint32_t& size : sizes) {
    size = to_size(take_integer<std::int64_t>(text));
    if (text.starts_with(',')) text.remove_prefix(1);
  }
  return sizes;
}

Geometry geometry_of(std::string_view details) {
  std::int64_t shared = 0;
  for (const std::string_view key : {"static_shared:", "dynamic_shared:", "group_mem:"}) {
    shared += to_size(amount(details, key));
  }
  return {extent_of(detail(details, "grid:")), extent_of(detail(details, "block:")), to_size(amount(details, "regs:")),
          to_size(shared)};
}

// A copy is "MemcpyH2D", or on AMD may have the name of its call or of its direction.
EventKind kind_of_event(std::string_view name, std::string_view details) {
  if (contains(details, "grid:")) return EventKind::kernel;
  if (name.starts_with("Memset") || name.starts_with("hipMemset")) return EventKind::memset;
  if (!name.starts_with("Memcpy") && !contains(details, "dest:")) return EventKind::kernel;
  if (contains(name, "H2D") || contains(name, "HtoD")) return EventKind::copy_to_device;
  if (contains(name, "D2H") || contains(name, "DtoH")) return EventKind::copy_to_host;
  return contains(name, "P2P") ? EventKind::copy_peer : rocm_copy_kind(name).value_or(EventKind::copy_on_device);
}

}  // namespace

std::optional<std::int64_t> Stat::integer() const {
  std::string_view digits = text;
  return number ? number : take_integer<std::int64_t>(digits);
}

void Event::take(const Stat& stat) {
  const std::string_view key = stat.name;
  if (key == "correlation_id") {
    correlation = stat.integer();
  } else if (key == "hlo_op") {
    instruction = stat.text;
  } else if (key == "hlo_module") {
    module = stat.text;
  } else if (key == "program_id") {
    program = stat.integer();
  } else if (key == "name") {
    op_name = stat.text;
  } else if (key == "scope_range_id") {
    scope_range = stat.integer().value_or(0);
  } else if (key == "kernel_details" || key == "memcpy_details" || key == "Memset_details") {
    details = stat.text;
  } else if (key == "cuda_graph_id") {
    in_graph = stat.integer().value_or(0) != 0;
  } else if (key == "step_num") {
    is_step = true;
  } else if (key == "cuda_graph_exec_id" || key == "memalloc_details" || key == "MemFree_details" ||
             key == "memory_residency_details") {
    is_other = true;
  }
}

GpuEvent work_of(const Event& event, TimelineBuilder& builder) {
  const EventKind kind = kind_of_event(event.name, event.details);
  if (kind == EventKind::kernel) {
    return {.name = builder.name(rocprof::kernel_name(event.name)),
            .geometry = builder.geometry(geometry_of(event.details)),
            .in_graph = event.in_graph};
  }
  const std::optional<std::int64_t> size = amount(event.details, "size:");
  GpuEvent transfer =
      builder.transfer(kind, size ? size : amount(event.details, "num_bytes:"), contains(event.details, ":pageable"));
  transfer.in_graph = event.in_graph;
  return transfer;
}

}  // namespace gpuwhy::jax
