#include "import/formats/telemetry/columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_map>
#include <vector>

#include "base/text.hpp"
#include "import/core/text/number.hpp"

namespace gpuwhy::telemetry {
namespace {

constexpr std::size_t kLongestName = 400;
constexpr int kRankSpan = 1 << 16;  // more than the dictionary has names
// A table that says "GPU" nowhere is a GPU log only if this many of its columns fit one.
constexpr int kEnoughMeasures = 4;

// A name in lower case with only its letters, digits and percent signs.
struct Key {
  std::string text;
  std::size_t last_word = 0;
};

Key key_of(std::string_view name) {
  Key key;
  bool in_word = false;
  bool in_brackets = false;
  for (const char c : name.substr(0, kLongestName)) {
    const bool alphanumeric = std::isalnum(static_cast<unsigned char>(c)) != 0;
    const bool starts_word = c == '%' || c == '[' || (alphanumeric && !in_word);
    if (starts_word && !in_brackets) key.last_word = key.text.size();
    in_brackets = c == '[' || (in_brackets && c != ']');
    if (c == '%' || alphanumeric) key.text += static_cast<char>(std::tolower(c));
    in_word = alphanumeric;
  }
  constexpr std::string_view kAgentPrefix = "nvidiasmi";
  if (key.text.starts_with(kAgentPrefix) && key.last_word >= kAgentPrefix.size()) {
    key = {key.text.substr(kAgentPrefix.size()), key.last_word - kAgentPrefix.size()};
  }
  return key;
}

struct Match {
  Source source;
  Column column;
  bool distinctive;
};
using NameIndex = std::unordered_map<std::string, std::vector<Match>>;

NameIndex index_dictionary() {
  NameIndex index;
  int rank = 0;
  for (const Entry& entry : dictionary()) {
    Column column{entry.meaning, dimension_of(entry.meaning.metric)};
    if (column.role() == Role::throttle_flag) column.dimension = Dimension::share;
    if (column.role() == Role::time || column.role() == Role::elapsed) column.dimension = Dimension::time;
    column.scale = scale_of(entry.unit, column.dimension).value_or(1);
    column.unit = entry.unit;
    column.highest = highest_plausible(entry.meaning.metric);
    for (const std::string_view name : split(entry.names, ' ')) {
      column.rank = ++rank;
      index[key_of(name).text].push_back({entry.source, column, !name.starts_with('?') && !column.holds_text()});
    }
  }
  return index;
}

// The name as it stands, or else with its last word as the unit.
std::vector<Match> matches_for(const Key& key) {
  static const NameIndex index = index_dictionary();
  std::vector<Match> matches;
  if (const auto whole = index.find(key.text); whole != index.end()) matches = whole->second;
  const auto stem = index.find(key.text.substr(0, key.last_word));
  if (stem == index.end()) return matches;
  for (Match match : stem->second) {
    const std::optional<double> scale = scale_of(key.text.substr(key.last_word), match.column.dimension);
    if (!scale) continue;
    if (*scale != match.column.scale) match.column.unit = {};
    match.column.scale = *scale;
    match.column.unit_stated = true;
    matches.push_back(match);
  }
  return matches;
}

// Any common name may have "gpu" in front, which also shows whose it is.
std::vector<Match> matches_for(std::string_view name) {
  constexpr std::string_view kGpu = "gpu";
  const Key key = key_of(name);
  std::vector<Match> matches = matches_for(key);
  if (!matches.empty() || !key.text.starts_with(kGpu) || key.last_word < kGpu.size()) return matches;
  for (Match match : matches_for(Key{key.text.substr(kGpu.size()), key.last_word - kGpu.size()})) {
    if (match.source != Source::common || !match.column.measures()) continue;
    match.column.rank -= kRankSpan;  // before the host's own memory or temperature
    match.distinctive = true;
    matches.push_back(match);
  }
  return matches;
}

std::optional<Column> first_from(Source source, const std::vector<Match>& matches) {
  const auto found = std::ranges::find_if(matches, [&](const Match& m) { return m.source == source; });
  return found != matches.end() ? std::optional(found->column) : std::nullopt;
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!equal_ignoring_case(text.substr(0, prefix.size()), prefix)) return false;
  text.remove_prefix(prefix.size());
  if (!text.empty() && contains("./_ ", text.substr(0, 1))) text.remove_prefix(1);
  return true;
}

// A command line above the table has the column names in it too.
bool rules_out_header(std::string_view cell) {
  return contains(cell, "--query") || contains(cell, "--format") || parse_number(cell).has_value();
}

}  // namespace

std::optional<Column> find_column(Source source, std::string_view name) {
  const std::vector<Match> matches = matches_for(name);
  const std::optional<Column> own = first_from(source, matches);
  return own ? own : first_from(Source::common, matches);
}

std::optional<Column> find_field(Source source, std::string_view section, std::string_view name) {
  if (section.empty()) return find_column(source, name);
  const std::optional<Column> whole = first_from(source, matches_for(std::string(section).append(".").append(name)));
  return whole ? whole : first_from(source, matches_for(name));
}

std::optional<GpuColumn> find_gpu_column(std::string_view name) {
  GpuColumn found;
  if (const std::size_t dash = name.rfind(" - "); dash != std::string_view::npos) {
    found.run = name.substr(0, dash);
    name.remove_prefix(dash + 3);
  }
  if (const std::size_t label = name.find("/l:"); label != std::string_view::npos) {  // one node of a shared run
    found.run += (found.run.empty() ? "" : " ") + std::string(name.substr(label + 3));
    name = name.substr(0, label);
  }
  if (take_prefix(name, "system") || name.starts_with("gpu.")) found.source = Source::wandb;
  if (found.source == Source::wandb && equal_ignoring_case(name, "cpu")) {
    found.column = *find_column(Source::common, "system.cpu");
    return found;
  }
  if (!take_prefix(name, "gpu")) return std::nullopt;
  const bool of_process = take_prefix(name, "process");  // the same readings, kept while the run uses that GPU
  found.gpu = take_integer<int>(name);
  if (found.gpu.value_or(-1) < 0) return std::nullopt;
  std::optional<Column> column = find_column(found.source, name);
  if (!column) column = find_column(Source::nvidia_smi, name);
  if (!column || !column->measures()) return std::nullopt;
  found.column = *column;
  if (of_process) found.column.rank += kRankSpan;
  return found;
}

std::optional<Source> source_of(Cells header) {
  if (std::ranges::any_of(header, rules_out_header)) return std::nullopt;
  std::array<int, kSourceCount> votes{};
  bool names_gpu = false;
  int measures = 0;
  for (const std::string_view cell : header) {
    if (const std::optional<GpuColumn> wide = find_gpu_column(cell); wide && wide->gpu) return wide->source;
    const std::vector<Match> matches = matches_for(cell);
    if (const std::optional<Column> column = first_from(Source::common, matches); column && column->measures())
      ++measures;
    for (const Match& match : matches) {
      if (match.distinctive) ++votes[static_cast<std::size_t>(match.source)];
      names_gpu |= match.column.role() == Role::index && contains(lower(cell), "gpu");
    }
  }
  // Only documents have sections.
  votes[static_cast<std::size_t>(Source::nvidia_query)] = 0;
  const auto best = std::max_element(votes.begin() + 1, votes.end());
  if (*best > 0) return static_cast<Source>(best - votes.begin());
  return votes[0] > 0 || measures >= (names_gpu ? 1 : kEnoughMeasures) ? std::optional(Source::common) : std::nullopt;
}

std::string_view name_of(Source source) {
  constexpr std::string_view kNames[] = {"GPU log",  "nvidia-smi log",  "nvidia-smi query", "nvidia-smi dmon log",
                                         "DCGM log", "rocm-smi output", "amd-smi output",   "Weights & Biases export"};
  return kNames[static_cast<std::size_t>(source)];
}

}  // namespace gpuwhy::telemetry
