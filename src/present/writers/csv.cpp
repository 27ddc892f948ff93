#include "present/writers/csv.hpp"

#include <variant>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/json/group_fields.hpp"

namespace gpuwhy {
namespace {

constexpr std::size_t kFieldsBeforeLedger = 20;

bool starts_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \"");
  return first != std::string_view::npos && contains("=+-@", text.substr(first, 1));
}

struct CsvCell {
  std::string operator()(std::nullopt_t) const { return {}; }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(double number) const { return fmt::format("{}", number); }

  // An apostrophe makes a spreadsheet take a formula as text. Some split cells at semicolons, whatever the quotes.
  std::string operator()(std::string_view text) const {
    const std::string clean = printable(text);
    std::string out;
    for (std::size_t i = 0; i < clean.size(); ++i) {
      if ((i == 0 || clean[i - 1] == ';') && starts_formula(std::string_view(clean).substr(i))) out += '\'';
      out.append(clean[i] == '"' ? 2 : 1, clean[i]);
    }
    return out.find_first_of(",;\"") == std::string::npos ? out : '"' + out + '"';
  }
};

std::string gpu_cells(const GpuReport& gpu, std::size_t index) {
  return fmt::format("{},{},{},{}", index, CsvCell()(gpu.name), gpu.rank ? std::to_string(*gpu.rank) : "",
                     gpu.steps() > 0 ? std::to_string(gpu.steps()) : "");
}

std::vector<Field> fields_of(const Group& group) {
  std::vector<Field> fields{text_field("name", group.name)};
  for (const std::vector<Field>& more : {place_fields(group), spent_fields(group.spent)}) {
    fields.insert(fields.end(), more.begin(), more.end());
  }
  return fields;
}

std::string groups_csv(const Report& report) {
  std::string out(kCsvStart);
  const Group none;
  for (const Field& field : fields_of(none)) {
    if (field.name != "name") out.append(",").append(field.name);
  }
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    for (const Group& group : report.gpus[i].where.groups) {
      out += '\n' + gpu_cells(report.gpus[i], i);
      for (const Field& field : fields_of(group)) out += ',' + std::visit(CsvCell(), field.value);
    }
  }
  return out + '\n';
}

std::string row_of(const GpuReport& gpu, std::size_t index, const KernelRow& kernel) {
  const CsvCell cell;
  std::string row = gpu_cells(gpu, index);
  std::size_t count = 0;
  for (const Field& field : kernel_fields(kernel)) {
    row += ',' + std::visit(cell, field.value);
    if (++count != kFieldsBeforeLedger) continue;
    for (const Line line : kLines) {
      const bool known = kernel.time_ns && (!gpu.ledger || gpu.ledger->measures(line));
      row += ',' + (known ? cell(kernel.ledger[line]) : "");
    }
  }
  return row + '\n';
}

std::string csv_header() {
  std::string header(kCsvStart);
  std::size_t count = 0;
  for (const Field& field : kernel_fields({})) {
    if (count > 0) header.append(",").append(field.name);
    if (++count != kFieldsBeforeLedger) continue;
    for (const Line line : kLines) header += fmt::format(",{}_ns", name_of(line));
  }
  return header + '\n';
}

}  // namespace

std::string report_csv(const Report& report) {
  if (!report.gpus.empty() && report.gpus[0].where.grouping) return groups_csv(report);
  std::string out = csv_header();
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    for (const KernelRow& kernel : report.gpus[i].kernels) out += row_of(report.gpus[i], i, kernel);
  }
  return out;
}

}  // namespace gpuwhy
