// Shorthands for the fields of any JSON that gpuwhy writes.
#pragma once

#include <optional>
#include <string_view>

#include "base/json_writer.hpp"

namespace gpuwhy {

inline std::optional<std::string_view> if_any(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

template <typename Items, typename Write>
void write_objects(JsonWriter& json, std::string_view name, const Items& items, Write write) {
  json.array(name, [&] {
    for (const auto& item : items) json.object([&] { write(item); });
  });
}

template <typename Item, typename Write>
void write_optional(JsonWriter& json, std::string_view name, const std::optional<Item>& item, Write write) {
  item ? json.object(name, [&] { write(*item); }) : json.field(name, std::nullopt);
}

}  // namespace gpuwhy
