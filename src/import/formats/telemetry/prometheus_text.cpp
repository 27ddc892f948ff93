// Prometheus's text format: one scrape, or many appended to one file.
#include <unordered_set>

#include "base/text.hpp"
#include "import/core/text/line_reader.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/pivot.hpp"
#include "import/formats/telemetry/series.hpp"

namespace gpuwhy {
namespace {

using namespace telemetry;

constexpr std::size_t kMostScrapeSeries = 2'000'000;

struct Sample {
  std::string_view name;
  std::string_view series;  // the name and the labels
  Labels labels;
  double value = 0;
  std::string_view time;
};

std::optional<std::string> take_label_value(std::string_view& text) {
  std::string value;
  for (std::size_t i = 1; i < text.size() && text[0] == '"'; ++i) {
    if (text[i] == '"') {
      text.remove_prefix(i + 1);
      return value;
    }
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    value += text[i];
  }
  return std::nullopt;
}

bool take_labels(std::string_view& text, Labels& labels) {
  for (text = trim(text.substr(1)); !text.starts_with('}'); text = trim(text.substr(text.starts_with(',') ? 1 : 0))) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) return false;
    const std::string_view name = trim(text.substr(0, equals));
    text = trim(text.substr(equals + 1));
    std::optional<std::string> value = take_label_value(text);
    if (!value) return false;
    labels.emplace_back(name, std::move(*value));
    text = trim(text);
  }
  text.remove_prefix(1);
  return true;
}

std::optional<Sample> parse_sample(std::string_view line) {
  Sample sample{.name = line.substr(0, line.find_first_of("{ \t"))};
  std::string_view rest = trim(line.substr(sample.name.size()));
  if (!rest.starts_with('{') || !take_labels(rest, sample.labels)) return std::nullopt;
  sample.series = line.substr(0, static_cast<std::size_t>(rest.data() - line.data()));
  rest = trim(rest);
  const std::string_view value = rest.substr(0, rest.find_first_of(" \t"));
  const std::optional<double> number = parse_number(value);
  if (!number && value != "NaN" && value != "+Inf") return std::nullopt;
  sample.value = number.value_or(NAN);
  sample.time = trim(rest.substr(value.size()));
  return sample;
}

bool detect_scrapes(std::string_view head) {
  LineReader lines("the input", read_from(head));
  while (const std::optional<std::string_view> line = lines.next()) {
    if (is_gpu_series(trim(*line)) && parse_sample(trim(*line))) return true;
  }
  return false;
}

class Scrapes {
 public:
  explicit Scrapes(Input& input)
      : lines_(input.name(), input.reader()), log_(input.name(), Source::dcgm), pivot_(log_) {}

  Recording read() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      const std::string_view text = trim(*line);
      if (is_gpu_series(text)) {
        read_sample(text);
      } else if (!text.starts_with('#') && !contains(text, "{") && contains(text, ":")) {
        note_date(text);
      }
    }
    pivot_.flush();
    log_.warnings().add_count(WarningId::skipped_rows, "skipped {}", damaged_, "damaged or cut-off line");
    Recording recording = log_.finish();
    recording.format = "Prometheus scrape";
    return recording;
  }

 private:
  // A scrape has no time, so a loop that saves them prints `date` in between.
  void note_date(std::string_view text) {
    const std::optional<Nanoseconds> time = log_.read_time(text);
    if (!time) return;
    end_scrape();
    time_ = time;
  }

  void end_scrape() {
    pivot_.flush();
    seen_.clear();
  }

  void read_sample(std::string_view text) {
    const std::optional<Sample> sample = parse_sample(text);
    if (!sample) {
      ++damaged_;
      return;
    }
    const std::optional<Column> column = column_of_series(sample->name, sample->labels);
    if (!column) return;
    const std::optional<Nanoseconds> time = sample->time.empty() ? std::nullopt : log_.read_time(sample->time);
    const std::size_t hash = std::hash<std::string_view>()(sample->series);
    if (!time && (seen_.contains(hash) || seen_.size() == kMostScrapeSeries)) end_scrape();
    if (!time) seen_.insert(hash);
    pivot_.add(pivot_.series(identity_of(sample->labels), *column), time ? time : time_, sample->value);
  }

  LineReader lines_;
  Log log_;
  Pivot pivot_;
  std::unordered_set<std::size_t> seen_;  // the series of this scrape: one that comes again starts the next
  std::optional<Nanoseconds> time_;
  std::int64_t damaged_ = 0;
};

}  // namespace

const Format kPrometheusText{"Prometheus scrape", detect_scrapes, read_with<Scrapes>};

}  // namespace gpuwhy
