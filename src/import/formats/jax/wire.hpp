// Reads protobuf messages in place. Anything here throws protozero::exception where the bytes are damaged.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

namespace gpuwhy::jax {

// A field of another type than the expected one reads as 0, or as empty.
struct Field {
  std::uint32_t tag = 0;
  std::int64_t number = 0;
  std::string_view bytes;
  bool is_number = false;

  // A repeated number comes alone or packed.
  void append_to(std::vector<std::int64_t>& numbers) const {
    if (is_number) numbers.push_back(number);
    const char* end = bytes.data() + bytes.size();
    for (const char* at = bytes.data(); at != end;) {
      numbers.push_back(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
    }
  }
};

template <typename Visit>
void for_each_field(std::string_view message, const Visit& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field{.tag = reader.tag()};
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.number = reader.get_int64();
      field.is_number = true;
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      reader.skip();
    }
    visit(field);
  }
}

// Calls `visit` with the bytes of each field that has this tag.
template <typename Visit>
void for_each_of(std::string_view message, std::uint32_t tag, const Visit& visit) {
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag) visit(field.bytes);
  });
}

inline Field field_of(std::string_view message, std::uint32_t tag) {
  Field found;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag) found = field;
  });
  return found;
}

inline std::vector<std::int64_t> numbers_of(std::string_view message, std::uint32_t tag) {
  std::vector<std::int64_t> numbers;
  for_each_field(message, [&](const Field& field) {
    if (field.tag == tag) field.append_to(numbers);
  });
  return numbers;
}

}  // namespace gpuwhy::jax
