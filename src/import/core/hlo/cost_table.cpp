#include "import/core/hlo/cost_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gpuwhy::hlo {

Index CostTable::add(const Instruction& instruction, Vendor vendor) {
  std::optional<StatedWork> work = work_of(instruction);
  if (!work) return kNone;
  if (vendor == Vendor::amd && work->precision == Precision::tf32) work->precision = Precision::fp32;
  OperatorInputs inputs = inputs_of(instruction);
  std::string key = fmt::format("{} {} {} {} {} {}", static_cast<int>(work->math), work->flops.value_or(-1),
                                work->bytes.value_or(-1), work->precision ? name_of(*work->precision) : "",
                                work->bmnk.value_or(std::array<std::int64_t, 4>{}), work->shapes);
  for (const Argument& input : inputs) key += fmt::format(" {}{}", input.type, input.dims);
  const auto [entry, fresh] = entries_.try_emplace(std::move(key), recording_.inputs.size());
  if (fresh) {
    recording_.inputs.push_back(std::move(inputs));
    recording_.stated[entry->second] = std::move(*work);
  }
  return entry->second;
}

}  // namespace gpuwhy::hlo
