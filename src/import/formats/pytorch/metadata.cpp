#include "import/formats/pytorch/metadata.hpp"

#include <simdjson.h>

#include <limits>

#include "base/text.hpp"
#include "import/formats/pytorch/json_text.hpp"
#include "import/formats/pytorch/tokens.hpp"

namespace gpuwhy::pytorch {
namespace {

namespace json = simdjson::ondemand;
using Sizes = std::vector<std::int64_t>;

// Calls `visit` with each element of a JSON array.
template <typename Visit>
void for_each_element(std::string_view array, Visit visit) {
  thread_local json::parser parser;
  const simdjson::padded_string padded(array);
  json::document document = parser.iterate(padded);
  for (json::value element : document.get_array()) visit(element);
}

bool is_array(json::value value) { return value.raw_json_token().starts_with('['); }

std::int64_t size_of(json::value value) {
  const std::optional<std::int64_t> size = parse_integer(value.raw_json_token());
  if (!size) throw simdjson::simdjson_error(simdjson::NUMBER_ERROR);
  return *size;
}

// A tensor's sizes, or for a list of tensors those of each member.
void read_sizes(json::value value, Sizes& sizes, std::vector<Sizes>& members) {
  if (!is_array(value)) return;
  for (json::value element : value.get_array()) {
    if (is_array(element)) {
      Sizes& member = members.emplace_back();
      for (json::value size : element.get_array()) member.push_back(size_of(size));
    } else {
      sizes.push_back(size_of(element));
    }
  }
}

std::string scalar_text(json::value value) { return is_array(value) ? "" : std::string(bare(value.raw_json_token())); }

std::optional<int> to_int(std::string_view token, int least) {
  const std::optional<std::int64_t> number = parse_integer(token);
  if (!number || *number < least || *number > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*number);
}

// The 2021 schema has other names for some properties.
void read_property(const std::string& key, std::string_view token, DeviceInfo& device) {
  if (key == "id") device.index = to_int(token, 0);
  if (key == "name") device.name = bare(token);
  if (key == "totalglobalmem" && parse_integer(token) > 0) device.memory_bytes = *parse_integer(token);
  if (key == "computemajor" || key == "major") device.compute_major = to_int(token, 1);
  if (key == "computeminor" || key == "minor") device.compute_minor = to_int(token, 0);
  if (key == "numsms" || key == "multiprocessorcount") device.sms = to_int(token, 1);
  if (key == "maxthreadspermultiprocessor") device.threads_per_sm = to_int(token, 1);
  if (key == "regspermultiprocessor") device.registers_per_sm = to_int(token, 1);
  if (key == "sharedmempermultiprocessor" || key == "maxsharedmemorypermultiprocessor") {
    device.shared_bytes_per_sm = to_int(token, 1);
  }
  if (key == "warpsize") device.warp_size = to_int(token, 1);
}

// Calls `visit` with the lower-case key of each member, and the text of its value.
template <typename Visit>
void for_each_member(json::value object, Visit visit) {
  for (json::field member : object.get_object()) {
    const std::string key = lower(member.unescaped_key());
    json::value value = member.value();
    const std::string_view token = value.raw_json_token();
    visit(key, token.starts_with('"') ? std::string_view(value.get_string()) : token);
  }
}

// Calls `visit` with each object in the member `key`, which is an object or an array of them.
template <typename Visit>
void for_each_object(std::string_view text, std::string_view key, Visit visit) {
  const std::size_t start = find_member(text, key);
  if (start == kNowhere) return;
  std::string value = valid_utf8(text.substr(start, container_length(text.substr(start)).value_or(0)));
  if (!value.starts_with('[')) value = "[" + value + "]";
  try {
    for_each_element(value, visit);
  } catch (const simdjson::simdjson_error&) {
    return;  // what came before the damage stands; a GPU that is left unknown is reported as such
  }
}

}  // namespace

Header parse_header(std::string_view text) {
  Header header;
  for (const std::string_view list : {"computeProperties", "deviceProperties"}) {
    for_each_object(text, list, [&](json::value object) {
      DeviceInfo device;
      for_each_member(object,
                      [&](const std::string& key, std::string_view token) { read_property(key, token, device); });
      const std::int64_t id = device.index.value_or(static_cast<int>(header.devices.size()));
      header.devices[id] = std::move(device);
    });
  }
  for_each_object(text, "distributedInfo", [&](json::value object) {
    for_each_member(object, [&](const std::string& key, std::string_view token) {
      if (key == "rank") header.rank = to_int(token, 0);
      if (key == "world_size") header.world_size = to_int(token, 1);
    });
  });
  header.rocm = find_member(text, "hip_runtime_version") != kNowhere;
  return header;
}

std::optional<OperatorInputs> parse_inputs(const InputsText& text) {
  OperatorInputs inputs;
  const auto read_column = [&](std::string_view array, auto read) {
    if (array.empty()) return;
    std::size_t position = 0;
    for_each_element(array, [&](json::value element) {
      if (position == inputs.size()) inputs.emplace_back();
      read(element, inputs[position++]);
    });
  };
  try {
    std::vector<Sizes> member_strides;  // the model has no use for them
    read_column(text[0], [](json::value value, Argument& input) { read_sizes(value, input.dims, input.list_dims); });
    read_column(text[1], [](json::value value, Argument& input) { input.type = scalar_text(value); });
    read_column(text[2], [&](json::value value, Argument& input) { read_sizes(value, input.strides, member_strides); });
    read_column(text[3], [](json::value value, Argument& input) { input.value = scalar_text(value); });
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
  return inputs;
}

}  // namespace gpuwhy::pytorch
