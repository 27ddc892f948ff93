#include "import/core/timeline/transfers.hpp"

#include "base/text.hpp"

namespace gpuwhy {
namespace {

// A copy whose direction is not told counts as one within the device.
EventKind direction_in(std::string_view name) {
  if (contains(name, "HtoD") || contains(name, "HtoA") || contains(name, "ToSymbol")) return EventKind::copy_to_device;
  if (contains(name, "DtoH") || contains(name, "AtoH") || contains(name, "FromSymbol")) return EventKind::copy_to_host;
  if (contains(name, "PtoP") || contains(name, "Peer")) return EventKind::copy_peer;
  return rocm_copy_kind(name).value_or(EventKind::copy_on_device);
}

// The names are matched whole or from their start, since a program's own kernel may well be called copyHostToDevice.
std::optional<EventKind> transfer_named(std::string_view name) {
  if (name.starts_with("__amd_rocclr_fill") || name == "FillBuffer" || name.starts_with("Memset (")) {
    return EventKind::memset;
  }
  for (const std::string_view start : {"__amd_rocclr_copy", "MEMORY_COPY_", "Memcpy "}) {
    if (name.starts_with(start) && !contains(name, "HOST_TO_HOST")) return direction_in(name);
  }
  for (const std::string_view command : {"CopyHostToDevice", "CopyDeviceToHost", "CopyDeviceToDevice"}) {
    if (name.starts_with(command) && (name == command || name.substr(command.size()) == "2D"))
      return direction_in(name);
  }
  return std::nullopt;
}

std::optional<EventKind> transfer_called(std::string_view call) {
  if (call.starts_with("hipMemset")) return EventKind::memset;
  if (call.starts_with("hipMemcpy") || call.starts_with("hipDrvMemcpy")) return direction_in(call);
  return std::nullopt;
}

}  // namespace

std::string_view transfer_name(EventKind kind, bool pageable) {
  if (kind == EventKind::copy_to_device) return pageable ? "Memcpy HtoD (Pageable -> Device)" : "Memcpy HtoD";
  if (kind == EventKind::copy_to_host) return pageable ? "Memcpy DtoH (Device -> Pageable)" : "Memcpy DtoH";
  if (kind == EventKind::copy_peer) return "Memcpy PtoP";
  return kind == EventKind::memset ? "Memset" : "Memcpy DtoD";
}

std::optional<EventKind> rocm_copy_kind(std::string_view direction) {
  std::string text = lower(direction);
  std::erase(text, '_');
  if (contains(text, "hosttodevice")) return EventKind::copy_to_device;
  if (contains(text, "devicetohost")) return EventKind::copy_to_host;
  return contains(text, "devicetodevice") ? std::optional(EventKind::copy_on_device) : std::nullopt;
}

MisfiledTransfers::Meaning MisfiledTransfers::meaning_of(NameId name) {
  if (name >= meanings_.size()) meanings_.resize(names_.size());
  std::optional<Meaning>& meaning = meanings_[name];
  if (!meaning) meaning = Meaning{transfer_named(names_[name]), transfer_called(names_[name])};
  return *meaning;
}

void MisfiledTransfers::refile(GpuEvent& event, const HostCall* launch, std::optional<EventKind> direction) {
  if (event.kind != EventKind::kernel) return;
  const std::optional<EventKind> named = meaning_of(event.name).event;
  const std::optional<EventKind> called = launch != nullptr ? meaning_of(launch->name).call : std::nullopt;
  // A grid under another name is a real kernel's, whose id a copy's call happens to share.
  if (!named && (!called || event.geometry != kNone)) return;
  EventKind kind = named ? *named : *called;
  if (kind == EventKind::copy_on_device && called) kind = direction.value_or(*called);
  // A kernel that moves memory within the device is counted as such anyway, and its grid says how well it did.
  const bool within_device = kind == EventKind::copy_on_device || kind == EventKind::memset;
  if (within_device && names_[event.name].starts_with("__amd_rocclr_")) return;
  event.kind = kind;
  event.geometry = kNone;
  // Events of one name are taken to be of one kind.
  if (event.kind != named) event.name = names_.intern(transfer_name(event.kind, false));
}

}  // namespace gpuwhy
