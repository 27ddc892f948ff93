// Logs with commas, semicolons or tabs between their cells, with a header or without.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "import/formats.hpp"
#include "import/formats/telemetry/columns.hpp"
#include "import/formats/telemetry/table.hpp"

namespace gpuwhy {
namespace {

using namespace telemetry;

constexpr std::string_view kSeparators = ",;\t";
constexpr int kLinesToJudge = 20;

bool is_header(Cells cells) {
  const auto filled = [](std::string_view cell) { return !cell.empty(); };
  if (std::ranges::count_if(cells, filled) == 1) {
    // On its own, "GPU utilization" is a title.
    const std::string_view name = *std::ranges::find_if(cells, filled);
    if (contains(trim(name.substr(0, name.find_first_of("[("))), " ")) return false;
  }
  return source_of(cells).has_value();
}

bool detect_delimited(std::string_view head) { return !find_header(head, {is_header, kSeparators}).empty(); }

Recording read_delimited(Input& input) {
  TableReader table(input.name(), input.reader(), {is_header, kSeparators});
  return read_table(table);
}

// The list after "--query-gpu=", if the command was saved above its output.
std::vector<std::string> queried_columns(std::string_view text) {
  constexpr std::string_view kFlag = "--query-gpu=";
  const std::size_t at = text.find(kFlag);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + kFlag.size());
  const std::vector<std::string_view> names = split(text.substr(0, text.find_first_of(" \r\n")), ',');
  return {names.begin(), names.end()};
}

// The first rows have numbers in them, and no header stands above.
bool detect_headerless(std::string_view head) {
  if (!queried_columns(head.substr(0, 4096)).empty()) return true;
  const auto numeric = [](std::string_view cell) {
    const std::optional<Quantity> read = parse_quantity(cell);
    return read && (read->unit.empty() || is_unit(read->unit));
  };
  LineReader lines("the input", read_from(head));
  CellSplitter splitter;
  int rows = 0;
  for (std::optional<std::string_view> line; lines.line_number() < kLinesToJudge && (line = lines.next());) {
    if (line->starts_with('{') || line->starts_with('<')) return false;
    splitter.split(*line, contains(*line, ";") ? ';' : contains(*line, "\t") ? '\t' : ',');
    if (std::ranges::any_of(splitter.cells(), numeric)) {
      ++rows;
    } else if (rows == 0 && splitter.cells().size() > 1) {
      return false;
    }
  }
  return rows * 2 > lines.line_number();
}

Recording read_headerless(Input& input) {
  std::vector<std::string> columns = input.options().columns;
  if (columns.empty()) columns = queried_columns(input.head());
  if (columns.empty()) {
    throw Error(input.name() + " has no header, so its columns cannot be known",
                "name them as --query-gpu did, such as: --columns timestamp,index,utilization.gpu,power.draw");
  }
  const Source source =
      source_of(std::vector<std::string_view>(columns.begin(), columns.end())).value_or(Source::common);
  std::vector<std::string> unknown;
  for (const std::string& name : columns) {
    const bool known = find_column(source, name) || find_gpu_column(name);
    if (!known && !name.empty() && name != "-") unknown.push_back(name);
  }
  TableReader table(input.name(), input.reader(), {is_header, ",;\t ", columns});
  Recording recording = read_table(table);
  if (source != Source::common && !unknown.empty())
    recording.warnings.add({WarningId::unused_data, "made no use of the columns " + join(unknown, ", ")});
  return recording;
}

}  // namespace

const Format kDelimitedLog{"GPU log", detect_delimited, read_delimited};
const Format kHeaderlessLog{"GPU log", detect_headerless, read_headerless};

}  // namespace gpuwhy
