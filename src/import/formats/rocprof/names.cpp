#include "import/formats/rocprof/names.hpp"

#include "base/text.hpp"

namespace gpuwhy::rocprof {

std::string_view kernel_name(std::string_view symbol) {
  for (const std::string_view suffix : {" [clone .kd]", " (.kd)", ".kd"}) {
    if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
  }
  return symbol;
}

std::optional<EventKind> copy_kind(std::string_view direction) {
  std::string text = lower(direction);
  std::erase(text, '_');
  if (contains(text, "hosttodevice")) return EventKind::copy_to_device;
  if (contains(text, "devicetohost")) return EventKind::copy_to_host;
  return contains(text, "devicetodevice") ? std::optional(EventKind::copy_on_device) : std::nullopt;
}

bool is_runtime_call(std::string_view domain) { return lower(domain).starts_with("hip_runtime"); }

bool is_marker(std::string_view domain) { return lower(domain).starts_with("marker_core"); }

}  // namespace gpuwhy::rocprof
