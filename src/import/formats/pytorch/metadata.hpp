// The small JSON documents in a trace: its header, and operators' arguments.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "import/formats/pytorch/event.hpp"
#include "model/device.hpp"

namespace gpuwhy::pytorch {

struct Header {
  std::map<std::int64_t, DeviceInfo> devices;  // of the whole node, by id
  std::optional<int> rank;
  std::optional<int> world_size;
  bool rocm = false;
};

// From the text around the events. Only the members above are read, so damage elsewhere costs nothing and an embedded
// environment is never seen.
Header parse_header(std::string_view text);

// Nothing if they are malformed or a size is beyond 64 bits.
std::optional<OperatorInputs> parse_inputs(const InputsText& text);

}  // namespace gpuwhy::pytorch
