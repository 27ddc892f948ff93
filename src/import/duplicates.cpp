#include "import/duplicates.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "import/core/source/folder.hpp"

namespace gpuwhy {
namespace {

// A copy of a file, packed or not, has the same events at the same nanoseconds.
bool has_same_events(const Recording& a, const Recording& b) {
  const auto same_event = [&](const GpuEvent& x, const GpuEvent& y) {
    return x.start == y.start && x.end == y.end && a.names[x.name] == b.names[y.name];
  };
  const auto same_gpu = [&](const Gpu& x, const Gpu& y) {
    return x.rank == y.rank && x.device.index == y.device.index && x.device.name == y.device.name &&
           std::equal(x.events.begin(), x.events.end(), y.events.begin(), y.events.end(), same_event);
  };
  return a.format == b.format && std::equal(a.gpus.begin(), a.gpus.end(), b.gpus.begin(), b.gpus.end(), same_gpu);
}

std::size_t hash_of_events(const Recording& recording) {
  constexpr std::size_t kPrime = 1'000'003;
  std::size_t hash = 0;
  for (const Gpu& gpu : recording.gpus) {
    hash = hash * kPrime + static_cast<std::size_t>(gpu.rank.value_or(-1));
    for (const GpuEvent& event : gpu.events) hash = hash * kPrime + static_cast<std::size_t>(event.end);
  }
  return hash;
}

// Equal for the copies of a log.
std::string summary_of_log(const Recording& recording) {
  std::string text = fmt::format("{} {}", recording.format, recording.xids.size());
  for (const Gpu& gpu : recording.gpus) {
    const DeviceInfo& device = gpu.device;
    const Interval span = gpu.telemetry.span().value_or(Interval{});
    std::string figures;
    for (const std::optional<double>& mean : gpu.telemetry.mean().values)
      figures += mean ? fmt::format("{},", *mean) : ",";
    text += fmt::format("\n{} {} {} {} {} {} {} {}", device.host, device.uuid, device.pci_address,
                        device.index.value_or(-1), gpu.telemetry.count(), span.start, span.end,
                        std::hash<std::string>()(figures));
  }
  return text;
}

// Thousands may arrive, each with another text, so they are not compared with those before.
void note_duplicate(Recording& original, const Recording& copy, std::string_view content) {
  original.warnings.push_back({WarningId::duplicate_input, fmt::format("skipped 1 duplicate: {} has the same {} as {}",
                                                                       copy.path, content, original.path)});
}

}  // namespace

bool Duplicates::skip(Recording& next, std::span<Recording> kept) {
  if (std::ranges::any_of(next.gpus, [](const Gpu& gpu) { return !gpu.events.empty(); })) return skip_trace(next, kept);
  const bool logged = std::ranges::any_of(next.gpus, [](const Gpu& gpu) { return !gpu.telemetry.empty(); });
  return (logged || next.kind == SourceKind::log) && skip_log(next, kept);
}

bool Duplicates::skip_trace(const Recording& next, std::span<Recording> kept) {
  const std::size_t hash = hash_of_events(next);
  for (auto [entry, end] = by_events_.equal_range(hash); entry != end; ++entry) {
    if (!has_same_events(next, kept[entry->second])) continue;
    note_duplicate(kept[entry->second], next, "events");
    return true;
  }
  by_events_.emplace(hash, kept.size());
  return false;
}

// Equal readings under two names prove a copy only where the log says whose they are.
bool Duplicates::skip_log(Recording& next, std::span<Recording> kept) {
  const std::string summary = summary_of_log(next);
  const bool named = !next.gpus.empty() && std::ranges::all_of(next.gpus, [](const Gpu& gpu) {
    return !gpu.device.host.empty() || !gpu.device.uuid.empty();
  });
  const bool timed =
      std::ranges::any_of(next.gpus, [](const Gpu& gpu) { return gpu.telemetry.duration().has_value(); });
  const std::string file = named && timed ? "" : std::string(unpacked_name(resolved_path(next.path)));
  if (const auto [original, fresh] = by_file_.try_emplace({file, summary}, kept.size()); !fresh) {
    note_duplicate(kept[original->second], next, next.gpus.empty() ? "errors" : "readings");
    return true;
  }
  if (const auto [first, fresh] = by_readings_.try_emplace(summary, kept.size()); !fresh && timed) {
    next.warnings.add(WarningId::duplicate_input,
                      "another log has the very readings of {}; if it is a copy and no other host, leave it out",
                      kept[first->second].path);
  }
  return false;
}

}  // namespace gpuwhy
