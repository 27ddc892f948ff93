// Matches product names, as drivers and people write them, to rows of the device table.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <vector>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/device.hpp"

namespace gpuwhy {
namespace {

using Words = std::vector<std::string>;

Words words_of(std::string_view name) {
  Words words(1);
  for (const char c : lower(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0) {
      if (!words.back().empty()) words.emplace_back();
    } else if (words.back() == "rtx") {
      words.emplace_back(1, c);
    } else {
      words.back() += c;
    }
  }
  return words;
}

bool has(const Words& words, std::string_view word) { return std::ranges::find(words, word) != words.end(); }

// A name without the bus is the SXM part ("NVIDIA H200"), and one without the size is told by the memory it reports.
void add_implied_words(Words& words, const DeviceInfo& info) {
  if (has(words, "a800")) words.emplace_back("a100");
  if (has(words, "144g")) words.emplace_back("144gb");
  if (has(words, "dgxs")) words.emplace_back("sxm");
  if (has(words, "h100") && info.sms == 114) words.emplace_back("pcie");
  if (!has(words, "pcie") && !has(words, "nvl")) words.emplace_back("sxm");
  if (info.memory_bytes && *info.memory_bytes > 36e9 && *info.memory_bytes < 48e9) words.emplace_back("40gb");
  if (info.memory_bytes && *info.memory_bytes > 130e9) words.emplace_back("144gb");
}

// The row whose id's words are all in the name, preferring the id with the most.
const DeviceSpec* match_name(const DeviceInfo& info) {
  Words words = words_of(info.name);
  // These are other chips, or parts of one, under a known model number.
  for (const std::string_view variant : {"laptop", "mobile", "ti", "d", "super", "mig", "grid"}) {
    if (has(words, variant)) return nullptr;
  }
  add_implied_words(words, info);
  const DeviceSpec* best = nullptr;
  std::size_t best_length = 0;
  for (const DeviceSpec& spec : device_table()) {
    Words needed = words_of(spec.id);
    if (needed.front() == "rtx") needed.erase(needed.begin());
    const bool fits = std::ranges::all_of(needed, [&](const auto& word) { return has(words, word); });
    if (fits && needed.size() >= best_length) {
      best = &spec;
      best_length = needed.size();
    }
  }
  return best;
}

const DeviceSpec* match_amd_properties(const DeviceInfo& info) {
  if (!info.compute_major || !info.compute_minor || !info.sms || !info.memory_bytes) return nullptr;
  for (const DeviceSpec& spec : device_table()) {
    const bool same_chip = spec.compute / 10 == *info.compute_major && spec.compute % 10 == *info.compute_minor;
    const bool same_memory = std::abs(*info.memory_bytes / (spec.memory_gb * (1 << 30)) - 1) < 0.05;
    // The MI350X and MI355X differ only in clock and power, which a trace does not record.
    if (spec.vendor == Vendor::amd && same_chip && same_memory && spec.sms == *info.sms && spec.compute != 95) {
      return &spec;
    }
  }
  return nullptr;
}

}  // namespace

const DeviceSpec& device_by_id(std::string_view id) {
  std::vector<std::string> ids;
  for (const DeviceSpec& spec : device_table()) {
    if (spec.id == id) return spec;
    ids.emplace_back(spec.id);
  }
  if (const DeviceSpec* spec = match_name({.name = std::string(id)})) return *spec;
  throw Error(fmt::format("unknown GPU \"{}\"", id),
              fmt::format("use one of {}; for another card give --peak-tflops", join(ids, ", ")));
}

const DeviceSpec* identify_device(const DeviceInfo& info) {
  if (trim(info.name).empty() || info.name == "AMD Radeon Graphics") return match_amd_properties(info);
  const DeviceSpec* spec = match_name(info);
  // A partition or a cut-down part has the name but not the peaks.
  return spec != nullptr && info.sms && std::abs(*info.sms - spec->sms) > spec->sms / 16 ? nullptr : spec;
}

}  // namespace gpuwhy
