#include "present/writers/csv.hpp"

#include <variant>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/json/kernel_fields.hpp"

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

std::string row_of(const GpuReport& gpu, std::size_t index, const KernelRow& kernel) {
  const CsvCell cell;
  std::string row = fmt::format("{},{},{},{}", index, cell(gpu.name), gpu.rank ? std::to_string(*gpu.rank) : "",
                                gpu.steps() > 0 ? std::to_string(gpu.steps()) : "");
  std::size_t count = 0;
  for (const KernelField& field : kernel_fields(kernel)) {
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
  for (const KernelField& field : kernel_fields({})) {
    if (count > 0) header.append(",").append(field.name);
    if (++count != kFieldsBeforeLedger) continue;
    for (const Line line : kLines) header += fmt::format(",{}_ns", name_of(line));
  }
  return header + '\n';
}

}  // namespace

std::string kernels_csv(const Report& report) {
  std::string out = csv_header();
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    for (const KernelRow& kernel : report.gpus[i].kernels) out += row_of(report.gpus[i], i, kernel);
  }
  return out;
}

}  // namespace gpuwhy
