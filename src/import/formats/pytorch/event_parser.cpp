#include <algorithm>

#include "base/text.hpp"
#include "import/core/timeline/tables.hpp"
#include "import/formats/pytorch/event.hpp"
#include "import/formats/pytorch/tokens.hpp"

namespace gpuwhy::pytorch {
namespace {

Category category_named(std::string_view name) {
  if (name == "cpu_op" || name == "operator") return Category::op;
  if (name == "python_function") return Category::python;
  if (name == "cuda_runtime" || name == "cuda_driver" || name == "runtime") return Category::call;
  if (name == "kernel") return Category::kernel;
  if (name == "gpu_memcpy" || name == "memcpy") return Category::copy;
  if (name == "gpu_memset" || name == "memset") return Category::memset;
  if (name == "user_annotation") return Category::annotation;
  return name == "cuda_profiler_range" ? Category::counter_range : Category::ignored;
}

// The 2021 schema has capitals.
Category category_of_span(std::string_view name) {
  const Category exact = category_named(name);
  return exact != Category::ignored ? exact : category_named(lower(trim(name)));
}

std::int64_t to_amount(std::string_view token) { return std::max<std::int64_t>(parse_integer(token).value_or(0), 0); }

// Members come in any order, so these wait until the whole event has been seen.
struct Pending {
  std::string_view phase;
  std::string_view category;
  std::string_view start;
  std::string_view duration;
  std::string_view process;
  std::string_view thread;
  std::string_view argument_name;
};

bool complete_times(Event& event, const Pending& pending) {
  const std::optional<Nanoseconds> start = parse_microseconds(pending.start);
  const std::optional<Nanoseconds> duration = parse_microseconds(pending.duration);
  if (!start || !duration || *duration < 0 || *duration > kMaxDuration) return false;
  event.start = *start;
  event.end = *start + *duration;
  return true;
}

// False if the event is of no use.
bool complete(Event& event, const Pending& pending) {
  if (pending.phase == "X" || pending.phase.empty()) {
    event.category = category_of_span(pending.category);
    if (event.category != Category::ignored && !complete_times(event, pending)) event.category = Category::malformed;
  } else if (event.name == "[memory]" || event.name == "[OutOfMemory]") {
    if (event.device >= 0) event.category = Category::memory;
  } else if (pending.phase == "M" && event.name == "process_name") {
    event.category = Category::process_name;
    event.name = pending.argument_name;
  }
  if (event.category == Category::ignored) return false;
  event.process = parse_id(pending.process);
  event.thread = parse_id(pending.thread);
  return true;
}

void read_collective(Key key, std::string_view token, CollectiveText& collective) {
  if (key == "Collective name") {
    collective.name = bare(token);
  } else if (key == "dtype") {
    collective.element_type = bare(token);
  } else if (key == "In msg nelems") {
    collective.in_elements = to_amount(token);
  } else if (key == "Out msg nelems") {
    collective.out_elements = to_amount(token);
  } else if (key == "Group size") {
    collective.group_size = to_property(parse_integer(token));
  } else if (key == "Process Group Name") {
    collective.group = bare(token);
  } else if (key == "Process Group Description") {
    collective.purpose = bare(token);
  } else if (key == "Process Group Ranks") {
    collective.ranks = bare(token);
  } else if (key == "Src Rank" || key == "Dst Rank") {
    collective.peer = to_property(parse_integer(token), 0);
  }
}

void read_argument(Key key, std::string_view token, Event& event, Pending& pending) {
  if (key == "External id" || key == "external id") {
    event.external_id = to_amount(token);
  } else if (key == "Ev Idx" || key == "Record function id") {
    return;  // unused, and too common to go through the rest
  } else if (key == "Sequence number") {
    event.sequence = parse_integer(token);
  } else if (key == "correlation") {
    event.correlation = parse_id(token);
  } else if (key == "device" || key == "Device Id") {
    event.device = parse_integer(token);
  } else if (key == "stream") {
    event.stream = parse_id(token);
  } else if (key == "registers per thread") {
    event.geometry.registers = to_size(parse_integer(token));
  } else if (key == "shared memory") {
    event.geometry.shared_bytes = to_size(parse_integer(token));
  } else if (key == "bytes" || key == "size") {
    event.bytes = to_amount(token);
  } else if (key == "kind") {
    event.copy_kind = to_amount(token);
  } else if (key == "graph id") {
    event.in_graph = to_amount(token) != 0;
  } else if (key == "kernel_flop") {
    event.stated[0] = bare(token);
  } else if (key == "kernel_num_gb") {
    event.stated[1] = bare(token);
  } else if (key == "Total Reserved") {
    event.reserved_bytes = to_amount(token);
  } else if (key == "Total Allocated") {
    event.allocated_bytes = to_amount(token);
  } else if (key == "rank") {
    event.rank = parse_integer(token);
  } else if (key == "name") {
    pending.argument_name = bare(token);
  } else {
    read_collective(key, token, event.collective);
  }
}

class ArrayReader {
 public:
  ArrayReader(JsonIndexer& indexer, std::string_view array) : indexer_(indexer), json_(indexer.index(array)) {}

  // False if something follows the array.
  bool read(std::vector<Event>& events) {
    json_.for_each_element([&] {
      const char* start = json_.position();
      Event& event = events.emplace_back();
      Pending pending;
      json_.for_each_member([&](Key key) { read_member(key, event, pending); });
      if (static_cast<std::size_t>(json_.position() - start) > kMaxEventBytes) refuse_size();
      if (!complete(event, pending)) events.pop_back();
    });
    return json_.at_end();
  }

 private:
  std::string_view text_of(std::string_view token) {
    return token.find('\\') == kNowhere ? bare(token) : indexer_.unescape(token);
  }

  void read_member(Key key, Event& event, Pending& pending) {
    if (json_.at_container()) {
      return key == "args" && json_.peek() == '{' ? read_arguments(event, pending) : json_.skip_value(1);
    }
    const std::string_view token = json_.scalar();
    if (key == "ph") {
      pending.phase = bare(token);
    } else if (key == "cat") {
      pending.category = bare(token);
    } else if (key == "name" && token.front() == '"') {
      event.name = text_of(token);
    } else if (key == "ts") {
      pending.start = token;
    } else if (key == "dur") {
      pending.duration = token;
    } else if (key == "pid") {
      pending.process = token;
    } else if (key == "tid") {
      pending.thread = token;
    }
  }

  void read_arguments(Event& event, Pending& pending) {
    json_.for_each_member([&](Key key) {
      if (json_.peek() == '[') return read_list(key, event);
      if (json_.peek() == '{') return json_.skip_value(2);
      if (key == "kernel" && json_.peek() == '"') {
        event.kernel = text_of(json_.scalar());
      } else {
        read_argument(key, json_.scalar(), event, pending);
      }
    });
  }

  void read_list(Key key, Event& event) {
    if (key == "grid") {
      event.has_grid = read_extent(event.geometry.grid);
    } else if (key == "block") {
      event.has_block = read_extent(event.geometry.block);
    } else {
      const char* start = json_.position();
      json_.skip_value(2);
      const std::string_view text(start, json_.position() - start);
      if (key == "Input Dims" || key == "Input dims") event.inputs[0] = text;
      if (key == "Input type") event.inputs[1] = text;
      if (key == "Input Strides") event.inputs[2] = text;
      if (key == "Concrete Inputs") event.inputs[3] = text;
      if (key == "Process Group Ranks") event.collective.ranks = bare(text);
    }
  }

  bool read_extent(std::array<std::uint32_t, 3>& extent) {
    std::size_t axis = 0;
    json_.for_each_element([&] {
      if (axis == extent.size() || json_.at_container()) return json_.skip_value(3);
      extent[axis++] = to_size(parse_integer(json_.scalar()));
    });
    return axis != 0 && std::ranges::find(extent, 0U) == extent.end();
  }

  JsonIndexer& indexer_;
  JsonCursor json_;
};

}  // namespace

bool EventParser::parse(std::string_view array) {
  events_.clear();
  try {
    return ArrayReader(indexer_, array).read(events_);
  } catch (const NotJson&) {
    return false;
  }
}

}  // namespace gpuwhy::pytorch
