// What the tools print for people, saved once or by a loop: their boxed tables and the "field : value" listings.
#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"
#include "import/core/text/line_reader.hpp"
#include "import/core/text/pci_address.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/log.hpp"

namespace gpuwhy {
namespace {

using namespace telemetry;

constexpr std::size_t kDeepestSection = 16;
constexpr std::string_view kTableError = "ERR!";

void set(Row& row, Source source, std::string_view name, std::string_view cell) {
  if (const std::optional<Column> column = find_column(source, name)) row.set(*column, trim(cell));
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

// |   0  NVIDIA A100-SXM4-80GB     On  | 00000000:01:00.0 Off |                0 |
bool read_name_line(const std::vector<std::string_view>& boxes, Row& row) {
  const std::vector<std::string_view> words = words_of(boxes[1]);
  if (words.size() < 3 || !is_digit(words[0][0]) || pci_address(trim(boxes[2])).empty()) return false;
  row.clear();
  set(row, Source::common, "index", words[0]);
  row.who.name = join({words.begin() + 1, words.end() - 1}, " ");
  row.who.pci = trim(boxes[2]);
  if (parse_number(trim(boxes[3]))) set(row, Source::nvidia_smi, "ecc.errors.uncorrected.volatile.total", boxes[3]);
  return true;
}

// | N/A   27C    P0         67W / 500W |     50MiB / 81920MiB |   0%     Default |
bool read_load_line(const std::vector<std::string_view>& boxes, Row& row) {
  const std::vector<std::string_view> sensors = words_of(boxes[1]);
  const std::vector<std::string_view> memory = split(boxes[2], '/');
  const std::vector<std::string_view> load = words_of(boxes[3]);
  if (sensors.size() != 6 || load.empty()) return false;
  // A sound card may show it for its fan or its power, which some boards cannot tell.
  if (sensors[2] == kTableError || load[0] == kTableError) row.failure = kTableError;
  set(row, Source::nvidia_smi, "temperature.gpu", sensors[1]);
  set(row, Source::nvidia_smi, "power.draw", sensors[3]);
  set(row, Source::nvidia_smi, "power.limit", sensors[5]);
  set(row, Source::nvidia_smi, "utilization.gpu", load[0]);
  if (memory.size() == 2 && !contains(boxes[2], "N/A")) {
    set(row, Source::nvidia_smi, "memory.used", memory[0]);
    set(row, Source::nvidia_smi, "memory.total", memory[1]);
  }
  return true;
}

// A table that gives each GPU two lines.
struct BoxLayout {
  using ReadLine = bool (*)(const std::vector<std::string_view>& boxes, Row& row);
  Source source;
  std::size_t boxes;
  ReadLine read_first;
  ReadLine read_second;
};

Recording read_boxes(Input& input, const BoxLayout& layout) {
  LineReader lines(input.name(), input.reader());
  Log log(input.name(), layout.source);
  Row row;
  bool named = false;
  std::string date;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (log.add_complaint(*line)) continue;
    const std::vector<std::string_view> boxes = split(trim(*line), '|');
    if (boxes.size() == 1 && !trim(*line).empty() && !trim(*line).starts_with('+')) date = trim(*line).substr(0, 100);
    const bool whole = boxes.size() == layout.boxes + 2;
    if (named && whole && layout.read_second(boxes, row)) {
      row.reading.time = log.read_time(date);
      log.add(row);
    } else if (named && !trim(*line).empty()) {
      log.warnings().add(WarningId::skipped_rows, "skipped a GPU whose second line is damaged or cut off");
    }
    if (!trim(*line).empty()) named = whole && layout.read_first(boxes, row);
  }
  return log.finish();
}

Recording read_nvidia_boxes(Input& input) {
  return read_boxes(input, {Source::nvidia_query, 3, read_name_line, read_load_line});
}

// The values of a box without their units, which are always the same.
std::vector<std::string_view> values_of(std::string_view box) {
  std::vector<std::string_view> words = words_of(box);
  std::erase_if(words, is_unit);
  return words;
}

// "264/1000", where either side may be "N/A".
void set_pair(Row& row, std::string_view first, std::string_view second, std::string_view cell) {
  const std::size_t slash = cell.find('/', cell.starts_with("N/A") ? 3 : 0);
  set(row, Source::amd_smi, first, cell.substr(0, slash));
  if (slash != kNowhere) set(row, Source::amd_smi, second, cell.substr(slash + 1));
}

// | 0000:83:00.0 AMD Instinct MI350X VF | 0 %      56 °C   0          264/1000 W |
bool read_amd_name_line(const std::vector<std::string_view>& boxes, Row& row) {
  const std::vector<std::string_view> words = words_of(boxes[1]);
  const std::vector<std::string_view> values = values_of(boxes[2]);
  if (words.size() < 2 || values.size() != 4 || pci_address(words[0]).empty()) return false;
  row.clear();
  row.who.pci = words[0];
  set(row, Source::amd_smi, "xcp", words[0].substr(words[0].rfind('.') + 1));  // a partition is a PCI function
  set(row, Source::amd_smi, "market_name", join({words.begin() + 1, words.end()}, " "));
  set(row, Source::amd_smi, "umc_activity", values[0]);
  set(row, Source::amd_smi, "hotspot", values[1]);
  set(row, Source::amd_smi, "total_uncorrectable_count", values[2]);
  set_pair(row, "socket_power", "power_cap", values[3]);
  return true;
}

// |   0       0       6        SPX/NPS1 | 11 %       N/A           285/294480 MB |
bool read_amd_load_line(const std::vector<std::string_view>& boxes, Row& row) {
  const std::vector<std::string_view> words = words_of(boxes[1]);
  const std::vector<std::string_view> values = values_of(boxes[2]);
  if (words.empty() || !parse_number(words[0]) || values.size() != 3) return false;
  set(row, Source::common, "index", words[0]);
  set(row, Source::amd_smi, "gfx_activity", values[0]);
  if (trim(boxes[2]).ends_with(" MB")) set_pair(row, "used_vram", "total_vram", values[2]);
  return true;
}

Recording read_amd_boxes(Input& input) {
  return read_boxes(input, {Source::amd_smi, 2, read_amd_name_line, read_amd_load_line});
}

// nvidia-smi -q and amd-smi metric: each GPU heads its sections, which are told by their indentation.
class Listing {
 public:
  explicit Listing(Input& input) : lines_(input.name(), input.reader()), log_(input.name(), source_) {}

  Recording read() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (!trim(*line).empty() && !log_.add_complaint(*line)) read_line(line->find_first_not_of(" \t"), trim(*line));
    }
    end_gpu();
    return log_.finish();
  }

 private:
  struct Section {
    std::size_t indent = 0;
    std::string name;
  };

  void read_line(std::size_t indent, std::string_view text) {
    const std::size_t colon = text.find(':');
    const std::string_view name = trim(text.substr(0, colon));
    const std::string_view value = colon == kNowhere ? "" : trim(text.substr(colon + 1));
    while (!sections_.empty() && sections_.back().indent >= indent) sections_.pop_back();
    if (equal_ignoring_case(name, "timestamp") && sections_.empty()) {
      time_ = log_.read_time(value);
    } else if (name == "GPU" && sections_.empty() && parse_number(value)) {
      start_gpu(Source::amd_smi);
      set(*row_, Source::common, "index", value);
    } else if (text.starts_with("GPU ") && !pci_address(text.substr(4)).empty()) {
      start_gpu(Source::nvidia_query);
      row_->who.pci = text.substr(4);
    } else if (value.empty()) {
      if (sections_.size() < kDeepestSection) sections_.push_back({indent, std::string(name)});
    } else if (row_ && std::ranges::none_of(sections_, repeats_names)) {
      const std::optional<Column> column = find_field(source_, sections_.empty() ? "" : sections_.back().name, name);
      if (!row_->note_failure(value) && column) row_->set(*column, value);
    }
  }

  // These use the GPU's own field names for its parts, or for the errors of its whole life.
  static bool repeats_names(const Section& section) {
    return section.name.starts_with("MIG ") || contains(section.name, "Processes") || section.name == "Aggregate";
  }

  void start_gpu(Source source) {
    end_gpu();
    log_.set_source(source_ = source);
    row_.emplace().reading.time = time_;
  }

  void end_gpu() {
    if (row_) log_.add(*row_);
  }

  LineReader lines_;
  Source source_ = Source::nvidia_query;
  Log log_;
  std::optional<Row> row_;
  std::optional<Nanoseconds> time_;
  std::vector<Section> sections_;
};

// "GPU[0]  : GPU use (%): 35". rocm-smi goes through the GPUs once for each topic.
Recording read_rocm_listing(Input& input) {
  LineReader lines(input.name(), input.reader());
  Log log(input.name(), Source::rocm_smi);
  std::map<std::string, Row> rows;
  const auto end_poll = [&] {
    for (auto& row : rows) log.add(row.second);
    rows.clear();
  };
  while (const std::optional<std::string_view> line = lines.next()) {
    std::string_view text = trim(*line);
    if (contains(text, "ROCm System Management Interface") || rows.size() > Log::kMostGpus) end_poll();
    const std::size_t close = text.find(']');
    const std::size_t colon = text.find(':');
    if (!text.starts_with("GPU[") || colon == kNowhere || close > colon) continue;
    const std::string index(text.substr(4, close - 4));
    text.remove_prefix(colon + 1);
    const std::size_t value = text.find(':');
    const std::optional<Column> column = find_field(Source::rocm_smi, "GPU", text.substr(0, value));
    if (value == kNowhere || !column) continue;
    if (const auto seen = rows.find(index); seen != rows.end() && column->meaning.metric == Metric::gpu_util) {
      if (seen->second.reading[Metric::gpu_util]) end_poll();  // a loop that keeps only these lines
    }
    set(rows[index], Source::common, "index", index);
    rows[index].set(*column, trim(text.substr(value + 1)));
  }
  end_poll();
  return log.finish();
}

bool has_boxes(std::string_view head) {
  return contains(head, "| NVIDIA-SMI ") || contains(head, "Memory-Usage | GPU-Util");
}

bool has_amd_boxes(std::string_view head) { return contains(head, "Partition-Mode | GFX-Uti"); }

bool is_listing(std::string_view head) {
  const bool amd = contains(head, "GFX_ACTIVITY:") || contains(head, "SOCKET_POWER:") || contains(head, "USED_VRAM:");
  return contains(head, "=NVSMI LOG=") || (amd && contains(head, "GPU: "));
}

bool is_rocm_listing(std::string_view head) {
  return contains(head, "GPU[") &&
         (contains(head, ": GPU use (%)") || contains(head, "ROCm System Management Interface"));
}

}  // namespace

const Format kNvidiaSmiBoxes{"nvidia-smi query", has_boxes, read_nvidia_boxes};
const Format kAmdSmiBoxes{"amd-smi output", has_amd_boxes, read_amd_boxes};
const Format kListing{"GPU log", is_listing, read_with<Listing>};
const Format kRocmListing{"rocm-smi output", is_rocm_listing, read_rocm_listing};

}  // namespace gpuwhy
