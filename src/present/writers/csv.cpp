#include "present/writers/csv.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "present/json/kernel_fields.hpp"

namespace gpuwhy {
namespace {

bool starts_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \"");
  return first != std::string_view::npos && contains("=+-@", text.substr(first, 1));
}

struct Cell {
  std::string operator()(std::monostate) const { return {}; }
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

std::string header() {
  std::vector<std::string> names{"gpu", "gpu_name", "rank", "steps", "name"};
  const KernelRow any;
  for (const KernelField& field : kernel_fields(any)) names.emplace_back(field.name);
  for (const Line line : kLines) names.push_back(fmt::format("{}_ns", name_of(line)));
  return join(names, ",") + '\n';
}

std::string row_of(const GpuReport& gpu, std::size_t index, const KernelRow& kernel) {
  const Cell cell;
  std::vector<std::string> cells{std::to_string(index), cell(gpu.name), gpu.rank ? std::to_string(*gpu.rank) : "",
                                 gpu.steps() == 0 ? "" : std::to_string(gpu.steps()), cell(kernel.name)};
  for (const KernelField& field : kernel_fields(kernel)) cells.push_back(std::visit(cell, field.value));
  for (const Line line : kLines) {
    const bool unmeasured = gpu.ledger && !gpu.ledger->measures(line);
    cells.push_back(unmeasured || !kernel.time_ns ? "" : cell(kernel.ledger[line]));
  }
  return join(cells, ",") + '\n';
}

}  // namespace

std::string kernels_csv(const Report& report) {
  std::string out = header();
  for (std::size_t i = 0; i < report.gpus.size(); ++i) {
    for (const KernelRow& kernel : report.gpus[i].kernels) out += row_of(report.gpus[i], i, kernel);
  }
  return out;
}

}  // namespace gpuwhy
