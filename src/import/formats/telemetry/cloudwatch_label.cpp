#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.hpp"
#include "import/formats/telemetry/series.hpp"
#include "model/device.hpp"

namespace gpuwhy::telemetry {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kLongestLabel = 400;
constexpr std::size_t kMostWordsInName = 6;

struct InstanceFamily {
  std::string_view prefix;
  std::string_view gpu;
};
constexpr InstanceFamily kFamilies[] = {
    {"g4dn.", "Tesla T4"},
    {"g5.", "NVIDIA A10G"},
    {"g6.", "NVIDIA L4"},
    {"g6e.", "NVIDIA L40S"},
    {"p3.", "Tesla V100-SXM2-16GB"},
    {"p3dn.", "Tesla V100-SXM2-32GB"},
    {"p4d.", "NVIDIA A100-SXM4-40GB"},
    {"p4de.", "NVIDIA A100-SXM4-80GB"},
    {"p5.", "NVIDIA H100 80GB HBM3"},
    {"p5e.", "NVIDIA H200"},
    {"p5en.", "NVIDIA H200"},
    {"p6-b200.", "NVIDIA B200"},
};

Words lower_words(std::string_view text, std::string_view joiners) {
  Words words(1);
  for (const char c : lower(text.substr(0, kLongestLabel))) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || joiners.find(c) != std::string_view::npos) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

// The longest run of words that names a metric.
std::optional<Column> find_metric(const Words& words) {
  for (std::size_t length = std::min(kMostWordsInName, words.size()); length > 0; --length) {
    for (auto first = words.begin(); first + length <= words.end(); ++first) {
      const std::optional<Column> column = find_column(Source::nvidia_smi, join({first, first + length}, "_"));
      if (!column || !column->measures()) continue;
      // "Memory temperature" and "CPU temperature" are not the GPU's.
      const auto other = [](const std::string& word) { return word == "memory" || word == "mem" || word == "cpu"; };
      return length == 1 && column->meaning.metric != Metric::host_cpu_util && std::ranges::any_of(words, other)
                 ? std::nullopt
                 : column;
    }
  }
  return std::nullopt;
}

// "gpu0", "index=0", "power_0", or the bare value of the dimension.
std::optional<int> find_index(const Words& words) {
  for (std::string_view word : words) {
    for (const std::string_view prefix : {"gpu", "index"}) {
      if (word.starts_with(prefix)) word.remove_prefix(prefix.size());
    }
    const bool number = !word.empty() && word.size() <= 2 && std::ranges::all_of(word, is_digit);
    if (number) return std::stoi(std::string(word));
  }
  return std::nullopt;
}

// Takes out the words that name the host and the kind of GPU, as they have numbers of their own.
std::string take_machine(std::string_view label, Identity& who) {
  std::string rest;
  for (const std::string& word : lower_words(label, "-.")) {
    const auto* family =
        std::ranges::find_if(kFamilies, [&](const InstanceFamily& f) { return word.starts_with(f.prefix); });
    if (word.starts_with("i-") || word.starts_with("ip-")) {
      if (!who.host.starts_with("i-")) who.host = word;
    } else if (family != std::end(kFamilies)) {
      who.name = family->gpu;
    } else {
      rest += word + " ";
    }
  }
  if (const DeviceSpec* spec = identify_device({.name = rest}); spec != nullptr && who.name.empty())
    who.name = spec->name;
  return rest;
}

}  // namespace

CloudWatchSeries read_cloudwatch_label(std::string_view label, std::string_view id) {
  CloudWatchSeries series;
  const Words label_words = lower_words(take_machine(label, series.who), "");
  const Words id_words = lower_words(id, "");
  series.column = find_metric(label_words);
  if (!series.column) series.column = find_metric(id_words);
  series.who.index = find_index(label_words);
  if (!series.who.index && (series.who.index = find_index(id_words))) {
    const std::string run_on = join(id_words, "");
    const std::string number = std::to_string(*series.who.index);
    series.bare_id_number = !contains(run_on, "gpu" + number) && !contains(run_on, "index" + number);
  }
  constexpr std::string_view kOthers[] = {"max", "maximum", "min", "minimum", "sum", "samplecount", "p95", "p99"};
  for (const Words* words : {&label_words, &id_words}) {
    for (const std::string& word : *words) series.average &= !has_cell(kOthers, word);
  }
  return series;
}

}  // namespace gpuwhy::telemetry
