// What gpuwhy takes from one entry of traceEvents. Views point into the parser's text.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "import/formats/pytorch/json_cursor.hpp"
#include "model/timeline.hpp"

namespace gpuwhy::pytorch {

enum class Category : std::uint8_t {
  ignored,
  kernel,
  copy,
  memset,
  call,  // into the runtime or the driver
  op,
  annotation,
  python,
  counter_range,  // written instead of kernels when CUPTI reads counters
  memory,
  process_name,
  malformed,  // one of the above, without a usable time
};

// An operator's arguments as four parallel JSON arrays: dims, types, strides and values. Any may be missing.
using InputsText = std::array<std::string_view, 4>;

// What Inductor says of a kernel's work: its FLOPs, and its bytes in GB. Either may be missing.
using StatedText = std::array<std::string_view, 2>;

// What Kineto puts on a collective's kernel.
struct CollectiveText {
  std::string_view name;
  std::string_view element_type;
  std::string_view group;
  std::string_view purpose;
  std::string_view ranks;
  std::int64_t in_elements = 0;
  std::int64_t out_elements = 0;
  std::optional<int> group_size;
  std::optional<int> peer;
};

struct Event {
  Category category = Category::ignored;
  std::string_view name;  // of the process, for Category::process_name
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::int64_t process = 0;
  std::int64_t thread = 0;

  std::optional<std::int64_t> correlation;
  std::int64_t external_id = 0;
  std::optional<std::int64_t> sequence;
  std::optional<std::int64_t> device;
  std::optional<std::int64_t> stream;
  std::optional<std::int64_t> rank;  // added by tools that merge traces
  std::int64_t bytes = 0;
  std::int64_t copy_kind = 0;  // a hipMemcpyKind
  bool in_graph = false;
  bool has_grid = false;
  bool has_block = false;
  Geometry geometry;

  std::string_view kernel;  // that a ROCm call launches
  CollectiveText collective;

  std::int64_t reserved_bytes = 0;
  std::int64_t allocated_bytes = 0;

  InputsText inputs;
  StatedText stated;
};

class EventParser {
 public:
  // Parses a JSON array of events, which kPadding readable bytes must follow. False if any of it is damaged.
  // Throws LimitExceeded.
  bool parse(std::string_view array);

  // Those that are not Category::ignored. Valid while the text is, and until the next parse.
  std::span<const Event> events() const { return events_; }

 private:
  JsonIndexer indexer_;
  std::vector<Event> events_;
};

}  // namespace gpuwhy::pytorch
